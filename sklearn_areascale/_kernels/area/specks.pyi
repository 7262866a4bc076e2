from typing import Any

from numpy.typing import NDArray

def remove_specks(keys: NDArray[Any], threshold: int) -> NDArray[Any]: ...
