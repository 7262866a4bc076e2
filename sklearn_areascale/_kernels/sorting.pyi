from typing import Any

from numpy.typing import NDArray

def sort_descending(keys: NDArray[Any], items: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any]]: ...
