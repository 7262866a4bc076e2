"""The data folder, and downloads into it that wait for a busy server."""

import os
import sys
import time
from collections.abc import Iterable
from pathlib import Path

import pooch
import requests
from tqdm.auto import tqdm

# Seconds before each further try. A limit on requests is given a minute to lift; other faults, seconds.
WAITS_FOR_LIMIT = (1, 2, 4, 8, 16, 32)
WAITS_FOR_FAULT = (1, 2, 4)
LONGEST_WAIT = 120


def open_source(
    name: str, base_url: str, checksums: Path, data_home: str | os.PathLike[str] | None
) -> pooch.Pooch:
    """The files of a data set, kept in the data folder's subfolder `name`."""
    home = data_home or os.environ.get("SKLEARN_AREASCALE_DATA") or pooch.os_cache("sklearn_areascale")
    source = pooch.Pooch(Path(home).expanduser() / name, base_url)
    source.load_registry(checksums)
    return source


def fetch_files(source: pooch.Pooch, names: Iterable[str], download_if_missing: bool) -> list[Path]:
    """The paths of these files, each with the right checksum. If all are in place, nothing is written."""
    folder = source.abspath
    paths = {name: folder / name for name in names}
    missing = [
        name
        for name, path in paths.items()
        if not path.is_file() or pooch.file_hash(str(path)) != source.registry[name]
    ]
    if missing and not download_if_missing:
        raise OSError(
            f"{len(missing)} files are missing from {folder} or damaged, {missing[0]} among them. Set "
            f"download_if_missing=True, or point data_home at a folder that has them in {folder.name}/."
        )
    for done, name in enumerate(tqdm(missing, desc=folder.name, unit="file", disable=not missing)):
        try:
            _fetch_patiently(source, name)
        except (OSError, ValueError) as error:
            raise OSError(
                f"Could not download {source.get_url(name)}: {_describe(error)}\n"
                f"{len(paths) - len(missing) + done} of the {len(paths)} files are in {folder} and are "
                "kept. Call again later to go on from this one, or put it there yourself."
            ) from error
    return list(paths.values())


def _fetch_patiently(source: pooch.Pooch, name: str) -> None:
    """pooch's own retries neither heed Retry-After nor tell a busy server from a missing file."""
    n_failures = 0
    while True:
        try:
            source.fetch(name, downloader=_download)
            return
        # A ValueError is a wrong checksum, which is how some dropped connections show.
        except (requests.RequestException, ValueError) as error:
            if (seconds := _wait_after(error, n_failures)) is None:
                raise
            tqdm.write(f"{name}: {_describe(error)} Trying again in {seconds} s.", file=sys.stderr)
        time.sleep(seconds)
        n_failures += 1


def _download(url: str, file: str, source: pooch.Pooch) -> None:
    # pooch's temporary file is its owner's alone. Made anew, it gets the mode that the umask says.
    os.remove(file)
    pooch.HTTPDownloader(chunk_size=2**16)(url, file, source)


def _reply(error: Exception) -> tuple[int | None, int | None]:
    """The HTTP status of a refusal, and the seconds that it asks us to wait."""
    if not isinstance(error, requests.HTTPError) or error.response is None:
        return None, None
    asked = error.response.headers.get("Retry-After", "")
    return error.response.status_code, int(asked) if asked.isdecimal() else None


def _wait_after(error: Exception, n_failures: int) -> int | None:
    """Seconds until the next try, or None if there should be none."""
    status, asked = _reply(error)
    waits = WAITS_FOR_LIMIT if status == 429 else WAITS_FOR_FAULT if status is None or status >= 500 else ()
    if n_failures >= len(waits) or (asked or 0) > LONGEST_WAIT:
        return None
    return waits[n_failures] if asked is None else asked


def _describe(error: Exception) -> str:
    status, asked = _reply(error)
    if status != 429:
        return f"{str(error).rstrip('.')}."
    return "the server limits requests (HTTP 429)" + (f" and asks for a wait of {asked} s." if asked else ".")
