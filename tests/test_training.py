"""The object finder's training can be repeated, and fits the networks that are shipped."""

import numpy as np
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import logit

from sklearn_areascale.morphology._objects.fitting import fit_network
from sklearn_areascale.morphology._objects.networks import predict, shipped_networks
from training import __main__ as training
from training.scenes import make_scene


def test_a_seed_gives_one_scene():
    first, other, again = map(make_scene, (0, 4, 0))
    assert_array_equal(first.image, again.image)
    assert first.image.shape == first.labels.shape != other.labels.shape


def test_a_network_learns_a_curved_rule():
    X = np.random.default_rng(0).normal(50, 10, (4096, 2)).astype(np.float32)
    y = np.hypot(*(X - 50).T)[:, None] < 12
    network = fit_network(
        X, np.float32(y), np.ones(len(X)), training.FIRST._replace(hidden=(16, 8), n_epochs=150)
    )
    assert np.mean((predict(network, X) > 0.5) == y) > 0.95


def test_networks_side_by_side_give_the_mean_logit():
    rng = np.random.default_rng(0)
    networks = [[rng.normal(0, 0.5, shape) for shape in [(4, 5), (6, 4), (5, 2)]] for _ in range(3)]
    X = rng.normal(size=(9, 3))
    logits = [logit(predict(each, X)) for each in (*networks, training.side_by_side(networks))]
    assert_allclose(logits[-1], np.mean(logits[:-1], axis=0), atol=1e-4)


def test_a_short_training_gives_networks_of_the_shipped_form(monkeypatch, tmp_path):
    monkeypatch.setattr(training, "GROUP", 3)
    monkeypatch.setattr(training, "DRILLS", 3)
    networks = training.train(3, 6, 3, n_jobs=1)
    assert [[layer.shape for layer in each] for each in networks] == [
        [layer.shape for layer in each] for each in shipped_networks()
    ]
    training.save(networks, tmp_path / "networks.npz")
    assert (tmp_path / "networks.npz").stat().st_size < 1e6
