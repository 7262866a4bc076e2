# Only other kernels use this module: see segments.pxd.
__pyx_capi__: dict[str, object]
