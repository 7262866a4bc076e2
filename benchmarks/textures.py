"""Texture classification on Brodatz and KTH-TIPS: python -m benchmarks.textures

Every method meets the same splits, and every one that trains on augmented copies gets the same copies. No
features learn from the images, and an image's copies depend on it alone, so each row is computed once,
outside the splits. LBP on the copies and the bagged trees take most of the time.
"""

import argparse
from functools import cache

import numpy as np
from sklearn.base import clone
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.ensemble import BaggingClassifier
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils.validation import has_fit_parameter

from sklearn_areascale import HatFeatures, TextureClassifier
from sklearn_areascale._textures.augmentation import count_copies

from . import texture_protocols as protocols
from .tables import write_table
from .texture_features import co_occurrence, local_binary_patterns

FEATURES = {
    "HatFeatures": HatFeatures().fit_transform,
    "mean shift": HatFeatures("mean_shift").fit_transform,
    "LBP": local_binary_patterns,
    "co-occurrence": co_occurrence,
    "default": TextureClassifier()._part("transformer").fit_transform,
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


@cache
def image_rows(features, load):
    return FEATURES[features](load()[0])


@cache
def copy_rows(load):
    """For each kind of feature, the rows of the copies of each image that some split trains on."""
    images, y, splits = load()
    (n_copies,) = {count_copies(len(training)) for training, _ in splits}
    model = TextureClassifier(n_copies=n_copies).fit(images[:2], y[:2])
    rows = {"default": {}, "LBP": {}}
    for index in np.unique([training for training, _ in splits]):
        copies = model.altered_copies(images[index])
        for features, of_image in rows.items():
            of_image[index] = FEATURES[features](copies)
    return rows


def fit(method, load, training):
    features, classifier, with_copies = METHODS[method]
    copies = [copy_rows(load)[features][index] for index in training] if with_copies else []
    rows, y = np.concatenate([image_rows(features, load)[training], *copies]), load()[1][training]
    y = np.concatenate([y, *map(np.repeat, y, map(len, copies))])
    marks = (
        {"is_copy": np.arange(len(y)) >= len(training)} if has_fit_parameter(classifier, "is_copy") else {}
    )
    return clone(classifier).fit(rows, y, **marks)


def accuracies(method, load):
    """The percentage right in each split."""
    (_, y, splits), rows = load(), image_rows(METHODS[method][0], load)
    fit_once = cache(lambda training: fit(method, load, np.array(training)))
    return np.array([100 * fit_once(tuple(training)).score(rows[test], y[test]) for training, test in splits])


def check_shortcut(load):
    """Rows that were computed beforehand must give what TextureClassifier itself gives."""
    images, y, ((training, test), *_) = load()
    whole = TextureClassifier().fit([images[index] for index in training], y[training])
    np.testing.assert_allclose(
        fit("TextureClassifier", load, training).predict_proba(image_rows("default", load)[test]),
        whole.predict_proba([images[index] for index in test]),
        atol=1e-9,
    )


def spread(scores):
    return f"{scores.mean():.1f} ± {scores.std():.1f}"


def classifier_tables():
    check_shortcut(protocols.changed_32)
    changed = np.transpose([accuracies(method, protocols.changed_32) for method in METHODS])
    rows = [[change, *scores] for change, scores in zip(protocols.CHANGES, changed, strict=True)]
    write_table("textures_changes.csv", [["change", *METHODS], *rows])

    seven, harder = np.split(changed, [len(protocols.SEVEN_CHANGES)])
    rows = [["changed-32", *seven.mean(axis=0)], ["changed-32, harder", *harder.mean(axis=0)]]
    for name, load in [
        ("kth", protocols.kth),
        ("album", protocols.album),
        ("few-shot", protocols.few_shot),
        ("equalised-32", protocols.equalised_32),
    ]:
        rows.append([name, *(spread(accuracies(method, load)) for method in METHODS)])
        print(*rows[-1], sep="   ", flush=True)
    write_table("textures.csv", [["protocol", *METHODS], *rows])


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
