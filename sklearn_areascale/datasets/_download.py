"""The data folder, and downloads into it that wait for a busy server."""

import os
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import pooch
import requests
from tqdm.auto import tqdm
from urllib3.util import Retry

LONGEST_WAIT = 120


class _Aloud(Retry):
    def sleep(self, response: Any = None) -> None:
        cause = "No answer" if response is None else f"HTTP {response.status}"
        if response is not None and (asked := self.get_retry_after(response) or 0) > LONGEST_WAIT:
            raise OSError(f"{cause}, and the server asks for a wait of {asked:.0f} s")
        tqdm.write(f"{cause}. Trying again.", file=sys.stderr)
        super().sleep(response)


RETRY = _Aloud(6, connect=3, read=3, status_forcelist=(429, 500, 502, 503, 504), backoff_factor=1)


def open_source(name: str, base_url: str, checksums: Path, data_home: Any) -> pooch.Pooch:
    """The files of a data set, kept in the data folder's subfolder `name`."""
    home = data_home or os.environ.get("SKLEARN_AREASCALE_DATA") or pooch.os_cache("sklearn_areascale")
    source = pooch.Pooch(Path(home).expanduser() / name, base_url, retry_if_failed=3)
    source.load_registry(checksums)
    return source


def fetch_files(source: pooch.Pooch, names: Iterable[str], download_if_missing: bool) -> list[Path]:
    """The paths of these files, each with the right checksum. If all are in place, nothing is written."""
    folder = source.abspath
    paths = {name: folder / name for name in names}
    hashes = {name: path.is_file() and pooch.file_hash(str(path)) for name, path in paths.items()}
    missing = [name for name in paths if hashes[name] != source.registry[name]]
    if missing and not download_if_missing:
        raise OSError(
            f"{len(missing)} files are missing from {folder} or damaged, {missing[0]} among them. Set "
            f"download_if_missing=True, or point data_home at a folder that has them in {folder.name}/."
        )
    for done, name in enumerate(tqdm(missing, desc=folder.name, unit="file", disable=not missing)):
        try:
            source.fetch(name, downloader=_download)
        except (OSError, ValueError) as error:
            raise OSError(
                f"Could not download {source.get_url(name)}: {error}\n"
                f"{len(paths) - len(missing) + done} of the {len(paths)} files are in {folder} and are "
                "kept. Call again later to go on from this one, or put it there yourself."
            ) from error
    return list(paths.values())


def _download(url: str, file: str, source: pooch.Pooch) -> None:
    """urllib3 retries until the answer begins. pooch retries a body that is cut short or wrong."""
    with requests.Session() as session:
        session.mount(url, requests.adapters.HTTPAdapter(max_retries=RETRY))
        try:
            (response := session.get(url, stream=True, timeout=30)).raise_for_status()
        except requests.RequestException as error:
            raise OSError(str(error)) from error
        # pooch's temporary file is its owner's alone. Made anew, it gets the mode that the umask says.
        os.remove(file)
        Path(file).write_bytes(response.content)
