# Only other kernels use this module: see segments.pxd.
