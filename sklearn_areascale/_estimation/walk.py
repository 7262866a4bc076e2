"""The walk over images, their blocks and the runs of each block, on threads and with progress."""

import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import nullcontext
from functools import partial
from typing import Any

from sklearn import config_context, get_config
from tqdm.auto import tqdm

from .._core.threads import Mapper, thread_map
from .windows import Block, Pixels, ReadRun, Region, runs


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

    @_with_config
    def work_on(readers: list[ReadRun], pixels: Pixels, run: slice) -> None:
        work(pixels[run], [read(run) for read in readers])

    with thread_map(n_threads) as mapper:
        streams = [source(blocks, mapper, n_threads) for source in sources]
        for block in blocks:
            pixels = block.pixels(region.frame)
            task = partial(work_on, [next(stream) for stream in streams], pixels)
            list(mapper(task, runs(len(pixels), run_length)))
            # The block's window must go before the next is described.
            del task
            progress(1 / len(blocks))


def for_each_image(
    function: Callable[[int, int, Any], None], images: Sequence[int], n_threads: int, verbose: bool
) -> None:
    """Call `function(image, n_threads, progress)`. Threads go to whole images if there are enough."""
    n_images = len(images)
    across = n_threads > 1 and n_images >= 2 * n_threads
    layout = "{percentage:3.0f}%|{bar}| {n:.4g}/{total} images [{elapsed}<{remaining}]"
    with tqdm(total=n_images, disable=not verbose, bar_format=layout) as bar:

        def advance(share: float) -> None:
            # Rounded shares must not add up to more than the whole.
            bar.update(min(share, n_images - bar.n))

        @_with_config
        def run(image: int) -> None:
            function(image, 1 if across else n_threads, advance)

        with thread_map(n_threads if across else 1) as mapper:
            list(mapper(run, images))
        advance(n_images)


def _with_config(function: Callable[..., None]) -> Callable[..., None]:
    """Take scikit-learn's settings, such as `transform_output`, along to other threads."""
    config, thread = get_config(), threading.get_ident()

    def call(*arguments: Any) -> None:
        with nullcontext() if threading.get_ident() == thread else config_context(**config):
            function(*arguments)

    return call
