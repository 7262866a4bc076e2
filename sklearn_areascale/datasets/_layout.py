"""Which files under a folder are the images of which class, and the layouts that only look like that."""

import os
import re
import unicodedata
import warnings
from collections.abc import Sequence
from fnmatch import fnmatchcase
from pathlib import Path

# Some need a Pillow plug-in. They are listed all the same, so that such a file is an error and not left out.
SUFFIXES = {
    *(".tif", ".tiff", ".btf", ".tf2", ".tf8", ".gtif", ".gtiff", ".ptif", ".ptiff", ".qptiff"),
    *(".lsm", ".stk", ".svs", ".ndpi", ".scn", ".bif"),
    *(".jpg", ".jpeg", ".jpe", ".jfif", ".mpo", ".jp2", ".j2k", ".jpf", ".jpx", ".jxl"),
    *(".png", ".apng", ".gif", ".bmp", ".dib", ".webp", ".avif", ".heic", ".heif"),
    *(".pbm", ".pgm", ".ppm", ".pnm", ".pfm", ".pcx", ".ras", ".tga"),
}
# Images that no reader here knows.
FOREIGN = re.compile(
    r"\.(czi|nd2|lif|oi[bfr]|vsi|ims|zvi|dm[34]|mrc|dcm|nii(\.gz)?|nrrd|mha|fits|exr)$", re.I
)
# Left by archivers, file servers and desktops, and full of files that are named like images.
CLUTTER = (".*", "__MACOSX", "@eaDir", "$RECYCLE.BIN")
MASK_WORDS = r"masks?|labels?|annot(ations?)?|seg(mentations?)?|gt|ground[ _-]?truth"
IMAGE_WORDS = r"images?|imgs?|raw"
TRAINING_WORDS = r"train(ing)?(set|data)?"
SPLIT_WORDS = r"(test(ing)?|e?val|valid(ation)?)(set|data)?"


def find_classes(root: Path, exclude: Sequence[str], check_layout: bool) -> dict[Path, str]:
    """Each image file under `root` with the name of its class, in order."""
    patterns = [*CLUTTER, *map(_composed, exclude)]
    folders = {entry: _find_images(entry, patterns) for entry in _visible(root, patterns) if entry.is_dir()}
    classes = {folder: files for folder, files in folders.items() if files}
    if not classes:
        raise ValueError(
            f"No subfolder of {root} has images. Put each class in a folder of its own, as in "
            f"{root / 'wool' / '1.png'}."
        )
    try:
        if check_layout:
            _check_classes(root, classes)
            for folder, files in classes.items():
                _check_masks(folder, files)
    except ValueError as error:
        raise ValueError(f"{error} To read the folder as it is, pass check_layout=False.") from None
    if empty := [_composed(folder.name) for folder in folders if folder not in classes]:
        warnings.warn(f"These subfolders of {root} have no images and are left out: {empty}.", stacklevel=3)
    return {file: _composed(folder.name) for folder, files in classes.items() for file in files}


def _composed(name: str) -> str:
    """One spelling of an accented name, which macOS and Linux store differently."""
    return unicodedata.normalize("NFC", name)


def _visible(folder: Path, patterns: list[str]) -> list[Path]:
    names = sorted((_composed(entry.name), entry) for entry in folder.iterdir())
    return [entry for name, entry in names if not any(fnmatchcase(name, pattern) for pattern in patterns)]


def _find_images(folder: Path, patterns: list[str]) -> list[Path]:
    # A link back up would give the same files again and again.
    if folder.is_symlink() and any(
        parent.resolve().is_relative_to(folder.resolve()) for parent in folder.parents
    ):
        return []
    files, entries = [], _visible(folder, patterns)
    for entry in entries:
        if entry.is_dir():
            files += _find_images(entry, patterns)
        elif entry.suffix.lower() in SUFFIXES:
            files.append(entry)
    exported = {file.name.split(".")[0] for file in files}
    for entry in entries:
        if (suffix := FOREIGN.search(entry.name)) and entry.name.split(".")[0] not in exported:
            raise ValueError(
                f"{entry} is in a format that cannot be read here. Save it as a TIFF of the same name, or "
                f"leave such files out with exclude={'*' + suffix[0]!r}."
            )
    return files


def _has_word(name: str, words: str) -> bool:
    return re.search(rf"(?<![a-z])({words})(?![a-z])", name, re.I) is not None


def _check_classes(root: Path, classes: dict[Path, list[Path]]) -> None:
    """Refuse folders that are splits, kinds of file or a wrapper, and not classes."""
    training = [folder for folder in classes if _has_word(folder.name, TRAINING_WORDS)]
    # Without a training set beside it, such a word must be the whole name: "failed_test" is a class.
    is_split = _has_word if training else lambda name, words: re.fullmatch(words, name, re.I)
    others = [folder for folder in classes if folder not in training and is_split(folder.name, SPLIT_WORDS)]
    if others and len(found := training + others) > 1:
        raise ValueError(
            f"{root} holds splits of a data set, not classes. Pass one at a time: "
            f"{' or '.join(map(str, found))}. Each needs a subfolder for each class."
        )
    images = [folder for folder in classes if re.fullmatch(IMAGE_WORDS, folder.name, re.I)]
    if images and any(_has_word(folder.name, MASK_WORDS) for folder in classes):
        raise ValueError(
            f"{root} holds images beside their masks, not classes. Pass {images[0]}, if it has a subfolder "
            "for each class."
        )
    if len(classes) == 1:
        (files,) = classes.values()
        inner = Path(os.path.commonpath([file.parent for file in files]))
        if len({file.relative_to(inner).parts[0] for file in files if file.parent != inner}) > 1:
            _check_masks(inner, files)
            raise ValueError(
                f"All the images in {root} would be one class. Pass {inner}, which has subfolders."
            )


def _check_masks(folder: Path, files: list[Path]) -> None:
    """Refuse masks that lie among a class's images, in a folder of their own or named after them."""
    stems = {(file.parent, file.stem) for file in files}
    masks = {}
    for file in files:
        named = re.fullmatch(rf"(.+?)([ _.-](?:{MASK_WORDS}))", file.stem, re.I)
        if named and (file.parent, named[1]) in stems:
            masks[file] = f"*{named[2]}.*"
        for name in file.relative_to(folder).parts[:-1]:
            if _has_word(name, MASK_WORDS):
                masks[file] = name
    if 0 < len(masks) < len(files):
        file, pattern = next(iter(masks.items()))
        other = next(one for one in files if one not in masks)
        raise ValueError(
            f"{file} seems to be a mask, but it would be a sample of its class like those in {other.parent}. "
            f"Leave the masks out with exclude={pattern!r}."
        )
