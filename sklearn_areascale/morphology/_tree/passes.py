"""Sums, minima and maxima up and down a forest whose children come before their parents, in any dtype."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..._kernels.tree import passes as kernels
from .._hills import Indices

Operation = str | np.ufunc
# In the order of the kernels' numbers for them.
_OPERATIONS = {"sum": np.add, "min": np.minimum, "max": np.maximum}
_SUM, _MIN, _MAX = range(3)


def accumulate(parent: Indices, values: NDArray[Any], op: Operation) -> NDArray[Any]:
    """Combine each node's value with those of all its descendants."""
    return _run(values, op, lambda work, code: kernels.scatter(parent, work, work, code))


def propagate(parent: Indices, values: NDArray[Any], op: Operation) -> NDArray[Any]:
    """Combine each node's value with those of all its ancestors."""
    return _run(values, op, lambda work, code: kernels.pass_down(parent, work, code))


def gather(node_map: Indices, values: NDArray[Any], n_nodes: int, op: Operation) -> NDArray[Any]:
    """Combine the values of each node's own pixels, of which it has at least one."""
    code = _code(op)
    result_dtype, work_dtype = _dtypes(values.dtype, code)
    nodes, values = node_map.reshape(-1), np.require(values, work_dtype, "A").reshape(-1)
    start = 0 if code == _SUM else _extreme(work_dtype, highest=code == _MIN)
    totals = np.full(n_nodes, start, work_dtype)
    kernels.scatter(nodes, values, totals, code)
    return _as_result(totals, result_dtype)


def extinction(parent: Indices, values: NDArray[Any]) -> NDArray[Any]:
    """The greatest value that each node's surviving leaf reaches. Values never fall towards a root."""
    n_nodes = len(parent)
    outgrown = (parent >= 0) & (values < gather(parent, values, n_nodes, "max")[parent])
    leaves = np.arange(n_nodes)
    leaves[parent[parent >= 0]] = n_nodes
    survivor = accumulate(np.where(outgrown, np.int32(-1), parent), leaves, "min")
    return gather(survivor.astype(np.int32), values, n_nodes, "max")[survivor]


def _run(values: NDArray[Any], op: Operation, kernel: Callable[[NDArray[Any], int], None]) -> NDArray[Any]:
    code = _code(op)
    result_dtype, work_dtype = _dtypes(values.dtype, code)
    work = values.astype(work_dtype, order="F")
    for column in work.reshape(len(work), -1, order="F").T if work.size else ():
        kernel(column, code)
    return _as_result(work, result_dtype)


def _as_result(work: NDArray[Any], dtype: np.dtype[Any]) -> NDArray[Any]:
    signed_sums = work.dtype == np.uint64 and dtype == np.int64
    return work.view(dtype) if signed_sums else work.astype(dtype, copy=False)


def _code(op: Operation) -> int:
    for code, (name, ufunc) in enumerate(_OPERATIONS.items()):
        if op is ufunc or (isinstance(op, str) and op == name):
            return code
    raise ValueError(f"op must be 'sum', 'min' or 'max' (or numpy.add, minimum or maximum), not {op!r}.")


def _dtypes(dtype: np.dtype[Any], code: int) -> tuple[np.dtype[Any], np.dtype[Any]]:
    """The dtype of the result, and the one that the kernels work in."""
    if dtype.kind == "f":
        wide = np.promote_types(dtype, np.float64)
        return wide if code == _SUM else dtype, wide
    if code == _SUM:
        return np.dtype(np.uint64 if dtype == np.uint64 else np.int64), np.dtype(np.uint64)
    return dtype, np.promote_types(
        dtype, np.uint64 if dtype.kind == "u" and dtype.itemsize == 8 else np.int32
    )


def _extreme(dtype: np.dtype[Any], highest: bool) -> Any:
    if dtype.kind == "f":
        return np.inf if highest else -np.inf
    return np.iinfo(dtype).max if highest else np.iinfo(dtype).min
