"""The walk over images, their blocks and the runs of each block, on threads and with progress."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import islice
from typing import Any, TypeVar

from joblib import effective_n_jobs
from sklearn import get_config, set_config
from sklearn.utils.parallel import Parallel, delayed
from tqdm.auto import tqdm

from .._core.threads import Mapper, thread_map
from .windows import Block, Pixels, ReadRun, Region, runs

Item = TypeVar("Item")
Result = TypeVar("Result")


def visit(
    sources: Sequence[Callable[[list[Block], Mapper, int], Iterator[ReadRun]]],
    blocks: list[Block],
    region: Region,
    work: Callable[[Pixels, list[Any]], None],
    run_length: int,
    n_threads: int,
    progress: Callable[[float], None],
) -> None:
    """Call `work` on each run of the blocks' wanted pixels, with their indices in the region and their rows.

    Runs depend on the blocks alone, so even a matrix product gives the same bits on any number of threads.
    """

    def work_on(readers: list[ReadRun], pixels: Pixels, run: slice) -> None:
        work(pixels[run], [read(run) for read in readers])

    with thread_map(n_threads, partial(set_config, **get_config())) as mapper:
        streams = [source(blocks, mapper, n_threads) for source in sources]
        for block in blocks:
            pixels = block.pixels(region.frame)
            task = partial(work_on, [next(stream) for stream in streams], pixels)
            list(mapper(task, runs(len(pixels), run_length)))
            # The block's window must go before the next is described.
            del task
            progress(1 / len(blocks))


def map_images(
    function: Callable[[Item], Result],
    images: Sequence[Item],
    n_jobs: int | None,
    verbose: bool,
    **options: Any,
) -> list[Result]:
    """Apply `function` to each image: on threads, unless a joblib backend says otherwise."""
    progress = tqdm(images, unit="image", disable=not verbose)
    if (n_workers := effective_n_jobs(n_jobs)) == 1:
        return _map(function, progress)
    # A task costs as much as a small image does, so each takes several.
    remaining, size = iter(progress), min(len(images) // (8 * n_workers) + 1, 16)
    tasks = (delayed(_map)(function, group) for group in iter(lambda: list(islice(remaining, size)), []))
    return [result for group in Parallel(n_jobs, prefer="threads", **options)(tasks) for result in group]


def _map(function: Callable[[Item], Result], images: Iterable[Item]) -> list[Result]:
    return list(map(function, images))


def share_threads(
    function: Callable[[int, int, Any], Result], images: Sequence[int], n_threads: int, verbose: bool
) -> list[Result]:
    """Map `function(image, n_threads, progress)`. Threads go to whole images if there are enough."""
    n_outer, n_inner = (n_threads, 1) if len(images) >= 2 * n_threads else (1, n_threads)
    layout = "{percentage:3.0f}%|{bar}| {n:.4g}/{total} images [{elapsed}<{remaining}]"
    with tqdm(total=len(images), disable=not verbose, bar_format=layout) as bar:

        def advance(share: float) -> None:
            # Rounded shares must not add up to more than the whole.
            bar.update(min(share, len(images) - bar.n))

        done = map_images(
            lambda at: function(at, n_inner, advance), images, n_outer, False, require="sharedmem"
        )
        advance(len(images))
    return done
