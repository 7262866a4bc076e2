# Only other kernels use this module: see flags.pxd.
