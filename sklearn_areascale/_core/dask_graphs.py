"""Dask arrays made from plain graphs, which works with and without query planning."""

import uuid
from typing import Any

import dask.array as da
from dask.core import flatten, get, get_dependencies, istask, literal
from dask.graph_manipulation import bind
from dask.highlevelgraph import HighLevelGraph


def read_after(image: da.Array, blocker: Any) -> da.Array:
    """A copy of the image whose tasks wait until the Dask collection `blocker` has been computed."""
    graph = image.__dask_graph__()
    if isinstance(graph, HighLevelGraph):
        return bind(image, blocker)
    # Under query planning, `bind` cannot rename a task's dependencies, so each task is wrapped in a new one.
    token = uuid.uuid4().hex
    copy, first = dict(blocker.__dask_graph__()), list(flatten(blocker.__dask_keys__()))
    # Data and persisted results are in memory anyway.
    copy.update({key: value for key, value in graph.items() if not istask(value)})
    names = {key: f"again-{token}-{n}" if istask(graph[key]) else key for n, key in enumerate(graph)}
    for key in filter(lambda key: names[key] != key, graph):
        needs = list(get_dependencies(graph, key))
        copy[names[key]] = (_run, literal((key, graph[key], needs)), [names[need] for need in needs] + first)
    return array_of_tasks(
        copy, [names[key] for key in flatten(image.__dask_keys__())], image.chunks, image._meta
    )


def array_of_tasks(graph: dict[Any, Any], keys: list[Any], chunks: Any, meta: Any) -> da.Array:
    """The array whose chunks, in C order, are the results of these tasks."""
    # Only its layout and its unique keys are used.
    grid = da.empty(tuple(map(len, chunks)), chunks=1)
    blank = grid.map_blocks(_same, uuid.uuid4().hex, chunks=chunks, dtype=meta.dtype, meta=meta)
    last = {new: (_same, old) for old, new in zip(keys, flatten(blank.__dask_keys__()), strict=True)}
    rebuild, arguments = blank.__dask_postpersist__()
    return rebuild(graph | last, *arguments)


def _run(wrapped: literal, values: list[Any]) -> Any:
    key, task, needs = wrapped()
    given = {need: (literal(value),) for need, value in zip(needs, values, strict=False)}
    return get({**given, key: task}, [key])[0]


def _same(value: Any, *_: Any) -> Any:
    return value
