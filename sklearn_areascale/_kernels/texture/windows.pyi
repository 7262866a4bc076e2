__pyx_capi__: dict[str, object]

MEASURES: tuple[str, ...]
ATTRIBUTES: tuple[str, ...]
