import numpy as np
from numpy.typing import NDArray
from typing_extensions import disjoint_base

_Floats = NDArray[np.float32]
_Places = NDArray[np.intp]

# Other kernels use its readers: see maps.pxd.
__pyx_capi__: dict[str, object]

@disjoint_base
class Reader:
    def __init__(self, width: int) -> None: ...
    @property
    def width(self) -> int: ...

@disjoint_base
class Table(Reader):
    def __init__(self, table: _Floats, columns: _Places) -> None: ...

@disjoint_base
class Nodes(Reader):
    def __init__(
        self, table: _Floats, nodes: NDArray[np.int32], pixels: _Places, columns: _Places
    ) -> None: ...

@disjoint_base
class Planes(Reader):
    def __init__(self, planes: _Floats, pixels: _Places, columns: _Places) -> None: ...

@disjoint_base
class Differences(Reader):
    def __init__(self, first: int, others: _Places, columns: _Places) -> None: ...

def read_rows(readers: list[Reader], rows: _Floats) -> None: ...
