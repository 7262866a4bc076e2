"""Texture classification on Brodatz and KTH-TIPS: python -m benchmarks.textures

Every method meets the same splits, and every one that trains on augmented copies gets the same copies. An
image's copies and rows depend only on it and on a few choices that TextureClassifier makes at `fit`, so
splits with the same choices share them. LBP on the copies and the bagged trees take most of the time.
"""

import argparse
from functools import cache

import numpy as np
from sklearn.base import clone
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.dummy import DummyClassifier
from sklearn.ensemble import BaggingClassifier
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils.validation import has_fit_parameter

from sklearn_areascale import HatFeatures, TextureClassifier
from sklearn_areascale._textures.augmentation import CHANGES, count_copies

from . import texture_protocols as protocols
from .tables import write_table
from .texture_features import co_occurrence, local_binary_patterns

FEATURES = {
    "mean shift": HatFeatures("mean_shift").fit_transform,
    "LBP": local_binary_patterns,
    "co-occurrence": co_occurrence,
}
KINDS = ("HatFeatures", "mean shift", "LBP", "co-occurrence")
LDA = make_pipeline(StandardScaler(), LinearDiscriminantAnalysis(solver="lsqr", shrinkage=0.1))
TWO_EXPERTS = TextureClassifier()._part("estimator")
# Each method's features, its classifier, and whether it trains on copies.
METHODS = {
    "TextureClassifier": ("default", TWO_EXPERTS, True),
    "without copies": ("default", TWO_EXPERTS, False),
    "HatFeatures, LDA": ("HatFeatures", LDA, False),
    "LBP, LDA": ("LBP", LDA, False),
    "LBP, copies, LDA": ("LBP", LDA, True),
    "LBP, copies, our classifier": ("LBP", TWO_EXPERTS, True),
}
KNOWN_ROWS = {}


def channel_axis(load):
    return -1 if load()[0][0].ndim == 3 else None


@cache
def image_rows(features, load):
    if features == "HatFeatures":
        return HatFeatures(channel_axis=channel_axis(load)).fit_transform(load()[0])
    return FEATURES[features](load()[0])


class Recipe:
    """What TextureClassifier settles on one training set. Equal recipes give every image the same rows."""

    def __init__(self, load, training):
        images, y, _ = load()
        # Neither the number of copies nor the estimator has a say in it.
        model = TextureClassifier(estimator=DummyClassifier(), n_copies=0, channel_axis=channel_axis(load))
        self.model = model.fit([images[index] for index in training], y[list(training)])
        self.model.n_copies_ = count_copies(len(training))
        self.images = images
        self.key = load, model.changes_, model.n_copies_
        self.own_key = model.tile_shape_, model.transformer_.oriented

    def rows(self, features, index, of_copies=False):
        """The row of one image, or those of its copies."""
        key = features, index, of_copies, self.key, self.own_key if features == "default" else None
        if key not in KNOWN_ROWS:
            image = self.images[index]
            if features == "default":
                describe = self.model._describe
            elif of_copies:
                describe = FEATURES[features]
            else:
                return image_rows(features, self.key[0])[[index]]
            KNOWN_ROWS[key] = describe(self.model.altered_copies(image) if of_copies else [image])
        return KNOWN_ROWS[key]

    def table(self, features, indices):
        return np.concatenate([self.rows(features, index) for index in indices])


recipe = cache(Recipe)


def fit(method, load, training):
    features, classifier, with_copies = METHODS[method]
    settled = recipe(load, training)
    copies = [settled.rows(features, index, of_copies=True) for index in training] if with_copies else []
    rows, y = np.concatenate([settled.table(features, training), *copies]), load()[1][list(training)]
    y = np.concatenate([y, *map(np.repeat, y, map(len, copies))])
    marks = (
        {"is_copy": np.arange(len(y)) >= len(training)} if has_fit_parameter(classifier, "is_copy") else {}
    )
    return clone(classifier).fit(rows, y, **marks)


def accuracies(method, load):
    """The percentage right in each split."""
    (_, y, splits), fit_once, scores = load(), cache(fit), []
    for training, test in splits:
        rows = recipe(load, tuple(training)).table(METHODS[method][0], test)
        scores.append(100 * fit_once(method, load, tuple(training)).score(rows, y[test]))
    return np.array(scores)


def check_shortcut(load):
    """Rows that were computed beforehand must give what TextureClassifier itself gives."""
    images, y, (*_, (training, test)) = load()
    whole = TextureClassifier(channel_axis=channel_axis(load))
    whole.fit([images[index] for index in training], y[training])
    rows = recipe(load, tuple(training)).table("default", test)
    np.testing.assert_allclose(
        fit("TextureClassifier", load, tuple(training)).predict_proba(rows),
        whole.predict_proba([images[index] for index in test]),
        atol=1e-9,
    )


def dropped(load):
    """The changes that TextureClassifier dropped, and in how many of the training sets."""
    kept = [recipe(load, training).model.changes_ for training in {tuple(each) for each, _ in load()[2]}]
    counts = {change: sum(change not in each for each in kept) for change in CHANGES}
    return ", ".join(f"{change} in {n} of {len(kept)}" for change, n in counts.items() if n) or "none"


def spread(scores):
    return f"{scores.mean():.1f} ± {scores.std():.1f}"


def classifier_tables():
    changed = np.transpose([accuracies(method, protocols.changed_32) for method in METHODS])
    rows = [[change, *scores] for change, scores in zip(protocols.CHANGES, changed, strict=True)]
    write_table("textures_changes.csv", [["change", *METHODS], *rows])

    seven, harder = np.split(changed, [len(protocols.SEVEN_CHANGES)])
    rows = [["changed-32", *seven.mean(axis=0)], ["changed-32, harder", *harder.mean(axis=0)]]
    rows = [[*row, dropped(protocols.changed_32)] for row in rows]
    for name, load in [
        ("kth", protocols.kth),
        ("album", protocols.album),
        ("few-shot", protocols.few_shot),
        ("equalised-32", protocols.equalised_32),
        ("colour", protocols.colour),
    ]:
        rows.append([name, *(spread(accuracies(method, load)) for method in METHODS), dropped(load)])
        print(*rows[-1], sep="   ", flush=True)
    for load in (protocols.changed_32, protocols.kth, protocols.colour):
        check_shortcut(load)
    write_table("textures.csv", [["protocol", *METHODS, "changes dropped"], *rows])


def bagged(n_trees):
    return BaggingClassifier(DecisionTreeClassifier(criterion="entropy"), n_trees, random_state=0)


def feature_row(name, load, classifier, kinds=KINDS):
    _, y, splits = load()
    scores = {kind: 100 * cross_val_score(classifier, image_rows(kind, load), y, cv=splits) for kind in kinds}
    row = [name, *(spread(scores[kind]) if kind in kinds else "not run" for kind in KINDS)]
    print(*row, sep="   ", flush=True)
    return row


def feature_table():
    rows = [
        feature_row("album, LDA", protocols.album, LDA),
        feature_row("few-shot, LDA", protocols.few_shot, LDA),
        feature_row("equalised-32, LDA", protocols.equalised_32, LDA),
        feature_row("album-32, bagged", protocols.album_32, bagged(50)),
        # Trees are slow on 112 classes, so only the paper's pipeline is run.
        feature_row("album, bagged", protocols.album, bagged(25), ["mean shift"]),
    ]
    write_table("textures_features.csv", [["protocol", *KINDS], *rows])


def main():
    tables = {"classifiers": classifier_tables, "features": feature_table}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tables", nargs="+", choices=tables, default=list(tables))
    for name in parser.parse_args().tables:
        tables[name]()


if __name__ == "__main__":
    main()
