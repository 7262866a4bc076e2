"""Slow, literal definitions of fuzzy c-means and of iterated conditional modes."""

import numpy as np


def costs(X, centres, manhattan):
    gaps = np.asarray(X, dtype=float)[:, None] - centres
    return (np.abs(gaps) if manhattan else gaps**2).sum(axis=2)


def memberships(X, centres, m, manhattan):
    rows = []
    for cost in costs(X, centres, manhattan):
        if (cost == 0).any():
            rows.append((cost == 0) / np.sum(cost == 0))
        else:
            with np.errstate(over="ignore"):
                rows.append(1 / ((cost[:, None] / cost) ** (1 / (m - 1))).sum(axis=1))
    return np.array(rows)


def pulls(X, weights, centres, m, manhattan):
    return weights[:, None] * memberships(X, centres, m, manhattan) ** m


def objective(X, weights, centres, m, manhattan):
    return (pulls(X, weights, centres, m, manhattan) * costs(X, centres, manhattan)).sum()


def icm_sweep(labels, values, means, penalty):
    """Relabel in place, in C order. `values` has channels last; masked pixels have the label -1."""
    for at in np.ndindex(labels.shape):
        if labels[at] < 0:
            continue
        around = labels[tuple(slice(max(i - 1, 0), i + 2) for i in at)].ravel().tolist()
        around.remove(labels[at])
        energy = [
            ((values[at] - mean) ** 2).sum() + penalty * sum(other not in (label, -1) for other in around)
            for label, mean in enumerate(means)
        ]
        if min(energy) < energy[labels[at]]:
            labels[at] = np.argmin(energy)


def icm_start(values, valid, means):
    return np.where(valid, ((values[..., None, :] - means) ** 2).sum(axis=-1).argmin(axis=-1), -1)
