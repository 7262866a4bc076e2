"""Which files under a folder are the images of which class, and the layouts that only look like that."""

import os
import re
import unicodedata
import warnings
from collections.abc import Sequence
from fnmatch import fnmatchcase
from functools import partial
from pathlib import Path

# Some need a Pillow plug-in. They are listed all the same, so that such a file is an error and not left out.
SUFFIXES = {
    *(".tif", ".tiff", ".btf", ".tf2", ".tf8", ".gtif", ".gtiff", ".ptif", ".ptiff", ".qptiff", ".lsm"),
    *(".stk", ".svs", ".ndpi", ".scn", ".bif", ".pbm", ".pgm", ".ppm", ".pnm", ".pfm"),
    *(".jpg", ".jpeg", ".jpe", ".jfif", ".mpo", ".jp2", ".j2k", ".jpf", ".jpx", ".jxl"),
    *(".png", ".apng", ".gif", ".bmp", ".dib", ".webp", ".avif", ".heic", ".heif", ".pcx", ".ras", ".tga"),
}
# Images that no reader here knows.
FOREIGN = r"(?i)\.(czi|nd2|lif|oi[bfr]|vsi|ims|zvi|dm[34]|mrc|dcm|nii(\.gz)?|nrrd|mha|fits|exr)$"
# Left by archivers, file servers and desktops, and full of files that are named like images.
CLUTTER = (".*", "__MACOSX", "@eaDir", "$RECYCLE.BIN")
WORD = r"(?i:(?<![a-z])(?:{})(?![a-z]))".format
MASK = re.compile(WORD(r"masks?|labels?|annot(ations?)?|seg(mentations?)?|gt|ground[ _-]?truth"))
IMAGE, TRAINING = re.compile(WORD(r"images?|imgs?|raw")), re.compile(WORD(r"train(ing)?(set|data)?"))
SPLIT = re.compile(WORD(r"(test(ing)?|e?val|valid(ation)?)(set|data)?"))
# One spelling of an accented name, which macOS and Linux store differently.
_composed = partial(unicodedata.normalize, "NFC")


def find_images(root: Path, exclude: Sequence[str], check_layout: bool) -> dict[Path, str]:
    """Each image file under `root`, in order, with the name of its class. In a flat folder that is ""."""
    patterns = [*CLUTTER, *map(_composed, exclude)]
    entries = _visible(root, patterns)
    folders = {entry: _find_images(entry, patterns) for entry in entries if entry.is_dir()}
    classes = {folder: files for folder, files in folders.items() if files}
    found = classes or {root: _find_images(root, patterns)}
    if not any(found.values()):
        raise ValueError(f"Neither {root} nor its subfolders have images.")
    try:
        if check_layout and classes:
            _check_classes(root, classes, sum(entry.suffix.lower() in SUFFIXES for entry in entries))
        for files in found.values() if check_layout else ():
            _check_masks(files)
    except ValueError as error:
        raise ValueError(f"{error} To read the folder as it is, pass check_layout=False.") from None
    if classes and (empty := [_composed(folder.name) for folder in folders if folder not in classes]):
        warnings.warn(f"These subfolders of {root} have no images and are left out: {empty}.", stacklevel=3)
    return {file: _composed(home.name) if classes else "" for home, files in found.items() for file in files}


def _visible(folder: Path, patterns: list[str]) -> list[Path]:
    names = sorted((_composed(entry.name), entry) for entry in folder.iterdir())
    return [entry for name, entry in names if not any(fnmatchcase(name, pattern) for pattern in patterns)]


def _find_images(folder: Path, patterns: list[str]) -> list[Path]:
    # A link back up would give the same files again and again.
    if folder.is_symlink() and any(up.resolve().is_relative_to(folder.resolve()) for up in folder.parents):
        return []
    files, entries = [], _visible(folder, patterns)
    for entry in entries:
        if entry.is_dir() or entry.suffix.lower() in SUFFIXES:
            files += _find_images(entry, patterns) if entry.is_dir() else [entry]
    exported = {file.name.split(".")[0] for file in files}
    for entry in entries:
        if (suffix := re.search(FOREIGN, entry.name)) and entry.name.split(".")[0] not in exported:
            raise ValueError(
                f"{entry} is in a format that cannot be read here. Save it as a TIFF of the same name, or "
                f"leave such files out with exclude={'*' + suffix[0]!r}."
            )
    return files


def _check_classes(root: Path, classes: dict[Path, list[Path]], n_loose: int) -> None:
    """Refuse folders that are results, splits, kinds of file or a wrapper, and not classes."""
    if n_loose >= (max(2, min(map(len, classes.values()))) if len(classes) > 1 else 1):
        names = [folder.name for folder in classes]
        raise ValueError(f"{root} has images beside its subfolders. To read those, pass exclude={names}.")
    training = [folder for folder in classes if TRAINING.search(folder.name)]
    # Without a training set beside it, such a word must be the whole name: "failed_test" is a class.
    is_split = SPLIT.search if training else SPLIT.fullmatch
    others = [folder for folder in classes if folder not in training and is_split(folder.name)]
    if others and len(found := training + others) > 1:
        raise ValueError(f"{root} holds splits, not classes. Pass one: {' or '.join(map(str, found))}.")
    images = [folder for folder in classes if IMAGE.fullmatch(folder.name)]
    if images and any(MASK.search(folder.name) for folder in classes):
        raise ValueError(f"{root} holds images beside their masks, not classes. Pass {images[0]}.")
    if len(classes) == 1:
        (files,) = classes.values()
        inner = Path(os.path.commonpath([file.parent for file in files]))
        if len({file.relative_to(inner).parts[0] for file in files if file.parent != inner}) > 1:
            _check_masks(files)
            raise ValueError(f"All of {root} would be one class. Pass {inner}, which has subfolders.")


def _check_masks(files: list[Path]) -> None:
    """Refuse masks among images: in a folder for masks, or named after an image and a word for masks."""
    top, masks = os.path.commonpath([file.parent for file in files]), {}
    keys = {file: re.findall(r"[^\W_]+", IMAGE.sub("", MASK.sub("", file.stem))) for file in files}
    images = {(file.parent, *keys[file]) for file in files if not MASK.search(file.stem)}
    for file, key in keys.items():
        word = re.search(f".?{MASK.pattern}.", file.name, re.I)
        if word and any((file.parent, *key[: n + 1]) in images for n in range(len(key) or 1)):
            masks[file] = f"{'*' * (word.start() > 0)}{word[0]}*"
        for name in filter(MASK.search, file.relative_to(top).parts[:-1]):
            masks[file] = name
    if 0 < len(masks) < len(files):
        file, pattern = next(iter(masks.items()))
        raise ValueError(f"{file} seems to be a mask, not an image. Leave it out with exclude={pattern!r}.")
