"""Train the four networks in turn, each on what the earlier ones make of new scenes, and write them."""

import argparse
import tempfile
from collections.abc import Callable, Sequence
from functools import partial
from importlib.resources import files
from pathlib import Path
from typing import Any

import joblib
import numpy as np
from scipy.linalg import block_diag
from tqdm import tqdm

from sklearn_areascale.morphology._objects.fitting import Recipe, fit_network
from sklearn_areascale.morphology._objects.networks import Network

from .drills import make_drill
from .examples import Rows, first_rows, later_rows, shortlist_batch
from .puzzles import make_puzzle
from .scenes import Scene, make_scene

# Scenes are handled in groups of this many seeds.
GROUP = 10
# One group in this many is of drills.
DRILLS = 8
SCREEN = Recipe((24,), n_epochs=8, rate=8e-3, jitter=0.1, batch=1024)
FIRST = Recipe((96, 48), n_epochs=12, rate=4e-3, jitter=0.1, batch=1024)
LATER = FIRST._replace(hidden=(128, 48), n_epochs=3)
# On unfamiliar scenes each seed errs in its own way. So the later networks are means of several.
N_SEEDS = 2


def train(n_first: int, n_later: int, n_puzzles: int, n_jobs: int) -> list[Network]:
    """The first network learns from `n_first` seeds, the screen from a third, the rest from later ones."""

    def fit(task: Callable[[int], list[Rows]], seeds: Sequence[int], recipe: Recipe, n: int = 1) -> Network:
        groups = joblib.Parallel(n_jobs)(
            joblib.delayed(task)(seed) for seed in tqdm(seeds, unit_scale=GROUP, unit="scene")
        )
        X, y, weights = map(np.concatenate, zip(*(rows for group in groups for rows in group), strict=True))
        del groups
        return side_by_side([fit_network(X, y, weights, recipe._replace(seed=seed)) for seed in range(n)])

    screen = fit(partial(_first_rows, ()), range(0, n_first, 3 * GROUP), SCREEN)
    first = fit(partial(_first_rows, screen), range(0, n_first, GROUP), FIRST)
    seeds = range(n_first, n_first + n_later + n_puzzles, GROUP)
    with tempfile.TemporaryDirectory() as folder:
        second = fit(
            partial(_second_rows, Path(folder), screen, first, n_first + n_later), seeds, LATER, N_SEEDS
        )
        third = fit(partial(_third_rows, Path(folder), second), seeds, LATER, N_SEEDS)
    return [screen, first, second, third]


def side_by_side(networks: Sequence[Network]) -> Network:
    """One network whose logits are the mean of theirs."""
    first, *hidden, last = zip(*networks, strict=True)
    return [
        np.hstack(first),
        *(
            np.vstack([block_diag(*(one[:-1] for one in each)), np.hstack([one[-1] for one in each])])
            for each in hidden
        ),
        np.vstack([*(one[:-1] for one in last), sum(one[-1] for one in last)]) / len(networks),
    ]


def _maker(start: int) -> Callable[[int, int, float], Scene]:
    return make_scene if (start // GROUP + 1) % DRILLS else make_drill


def _first_rows(screen: Network, start: int) -> list[Rows]:
    return [rows for seed in range(start, start + GROUP) for rows in first_rows(_maker(start), seed, screen)]


def _second_rows(folder: Path, screen: Network, first: Network, first_puzzle: int, start: int) -> list[Rows]:
    make = _maker(start) if start < first_puzzle else make_puzzle
    batches = [shortlist_batch(make, seed, screen, first) for seed in range(start, start + GROUP)]
    joblib.dump(batches, folder / str(start))
    return later_rows(start, batches)


def _third_rows(folder: Path, second: Network, start: int) -> list[Rows]:
    return later_rows(start, joblib.load(folder / str(start)), second)


def save(networks: Sequence[Network], path: Path) -> None:
    layers: dict[str, Any] = {
        f"pass{at}_layer{depth}": layer
        for at, each in enumerate(networks)
        for depth, layer in enumerate(each)
    }
    np.savez(path, **layers)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--scenes",
        type=int,
        nargs=3,
        default=(6000, 30000, 2400),
        help="for the first network, for the others, and puzzles",
    )
    parser.add_argument(
        "--output", type=Path, default=files("sklearn_areascale.morphology._objects") / "networks.npz"
    )
    options = parser.parse_args()
    save(train(options.scenes[0], options.scenes[1], options.scenes[2], -1), options.output)
