# Only other kernels use this module: see flags.pxd.
__pyx_capi__: dict[str, object]
