"""The loaders that download, against generated files on a loopback server."""

import hashlib
import io
import os
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from types import SimpleNamespace

import numpy as np
import PIL.Image
import pooch
import pytest
import urllib3
from numpy.testing import assert_array_equal

from sklearn_areascale.datasets import _brodatz, _download, _superalloy, fetch_brodatz, fetch_superalloy

PLATES = {n: np.random.default_rng(n).integers(0, 4, (640, 640), dtype=np.uint8) * 60 for n in (1, 2, 14)}


MICROGRAPH, LABELS = PLATES[1][:20, :30], PLATES[2][:20, :30] // 60 % 3


def encode(image, file_format):
    PIL.Image.fromarray(image).save(file := io.BytesIO(), file_format)
    return file.getvalue()


@pytest.fixture(scope="module")
def sources():
    painted = np.dstack([MICROGRAPH] * 3 + [np.full_like(MICROGRAPH, 255)])
    painted[LABELS == 1], painted[LABELS == 2] = (255, 0, 0, 255), (0, 0, 255, 255)
    alloy = {"val/a.tif": np.dstack([MICROGRAPH] * 3), "val_annot/a_mask.tif": painted}
    return {
        _brodatz: {f"D{number}.gif": encode(plate, "GIF") for number, plate in PLATES.items()},
        _superalloy: {name: encode(image, "TIFF") for name, image in alloy.items()},
    }


@pytest.fixture
def server(sources, monkeypatch, tmp_path_factory):
    """Stands in for the real sources. Each of the `faults` spoils one request for D2.gif."""
    state = SimpleNamespace(faults=[], retry_after=None, requests=[], waits=[])
    files = sources[_brodatz] | sources[_superalloy]

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            name = self.path.lstrip("/")
            state.requests.append(name)
            fault = state.faults.pop(0) if state.faults and name == "D2.gif" else None
            if fault == "no answer":
                return
            body = b"" if isinstance(fault, int) else files["D1.gif" if fault == "other bytes" else name]
            self.send_response(fault if isinstance(fault, int) else 200)
            self.send_header("Content-Length", str(len(body)))
            if state.retry_after:
                self.send_header("Retry-After", state.retry_after)
            self.end_headers()
            self.wfile.write(body[: 100 if fault == "cut short" else None])

        def log_message(self, *args):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as httpd:
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        clock = SimpleNamespace(sleep=state.waits.append, time=lambda: 0)
        for module in (urllib3.util.retry, pooch.core):
            monkeypatch.setattr(module, "time", clock)
        for module, own in sources.items():
            checksums = tmp_path_factory.mktemp("registry") / "checksums.txt"
            checksums.write_text("".join(f"{name} {hashlib.sha256(own[name]).hexdigest()}\n" for name in own))
            monkeypatch.setattr(module, "BASE_URL", f"http://127.0.0.1:{httpd.server_port}/")
            monkeypatch.setattr(module, "CHECKSUMS", checksums)
        thread = threading.Thread(target=httpd.serve_forever, args=(0.01,))
        thread.start()
        yield state
        httpd.shutdown()
        thread.join()


def test_only_the_plates_asked_for_are_downloaded_and_only_once(server, tmp_path, capsys):
    album = fetch_brodatz(plates=[14, 1], data_home=tmp_path)
    assert_array_equal(album.images, np.stack([PLATES[14], PLATES[1]]), strict=True)
    assert_array_equal(album.target, [14, 1])
    assert "2/2" in capsys.readouterr().err

    paths = [tmp_path, *tmp_path.rglob("*")]
    times = [path.stat().st_mtime_ns for path in paths]
    fetch_brodatz(plates=[1, 14], data_home=tmp_path)
    assert server.requests == ["D14.gif", "D1.gif"]
    assert [path.stat().st_mtime_ns for path in paths] == times
    assert capsys.readouterr().err == ""


def test_tiles_run_row_by_row_without_overlap(server, tmp_path):
    album = fetch_brodatz(plates=np.array([1, 2]), tile_size=213, data_home=tmp_path)
    assert album.images.shape == (18, 213, 213)
    for tile, plate, place in zip(album.images, album.target, album.groups, strict=True):
        top, left = 213 * (place // 3), 213 * (place % 3)
        assert_array_equal(tile, PLATES[plate][top : top + 213, left : left + 213])
    assert_array_equal(album.groups, [*range(9), *range(9)])
    X, y = fetch_brodatz(plates=[1, 2], tile_size=213, data_home=tmp_path, return_X_y=True)
    assert_array_equal(X, album.images)
    assert_array_equal(y, album.target)


@pytest.mark.parametrize(
    ("faults", "retry_after", "waits"),
    [
        ([429] * 5, None, [2, 4, 8, 16]),
        ([429, 429, 429, 500], None, [2, 4, 8]),
        ([429, 429], "60", [60, 60]),
        ([429], "Thu, 01 Jan 1970 00:00:45 GMT", [45]),
        (["cut short", "no answer", 503], None, [1, 2]),
        (["other bytes"], None, [1]),
    ],
)
def test_a_passing_fault_is_waited_out_aloud(server, tmp_path, capsys, faults, retry_after, waits):
    server.faults, server.retry_after = list(faults), retry_after
    assert_array_equal(fetch_brodatz(plates=[2, 1], data_home=tmp_path).images, [PLATES[2], PLATES[1]])
    assert server.waits == waits
    said = capsys.readouterr().err
    unanswered = set(faults) - {"cut short", "other bytes"}
    assert said.count("Trying again") == sum(map(faults.count, unanswered))
    assert ("HTTP 429" in said) == (429 in faults)


@pytest.mark.parametrize(
    ("fault", "retry_after", "n_tries", "message"),
    [
        ("cut short", None, 4, ""),
        ("other bytes", None, 4, "SHA256"),
        (404, None, 1, "404"),
        (429, None, 7, "too many 429"),
        (429, "3600", 1, "a wait of 3600 s"),
    ],
)
def test_a_lasting_fault_leaves_nothing_bad_and_the_next_call_goes_on(
    server, tmp_path, fault, retry_after, n_tries, message
):
    server.faults, server.retry_after = [fault] * n_tries, retry_after
    with pytest.raises(
        OSError, match=rf"Could not download .*D2\.gif: .*{message}.*\n1 of the 2 files .* kept"
    ):
        fetch_brodatz(plates=[1, 2], data_home=tmp_path)
    assert [path.name for path in (tmp_path / "brodatz").iterdir()] == ["D1.gif"]
    assert_array_equal(fetch_brodatz(plates=[1, 2], data_home=tmp_path).images[1], PLATES[2])
    assert server.requests == ["D1.gif"] + ["D2.gif"] * (n_tries + 1)


@pytest.mark.skipif(os.name == "nt", reason="Windows has no umask")
@pytest.mark.parametrize("umask", [0o022, 0o007, 0o077])
def test_files_are_as_readable_as_the_umask_says(server, tmp_path, umask):
    before = os.umask(umask)
    try:
        fetch_brodatz(plates=[1], data_home=tmp_path)
        fetch_superalloy(data_home=tmp_path)
    finally:
        os.umask(before)
    modes = {(path.is_dir(), path.stat().st_mode & 0o777) for path in tmp_path.rglob("*")}
    assert modes == {(False, 0o666 & ~umask), (True, 0o777 & ~umask)}


def test_the_superalloy_comes_with_label_maps_by_size(server, tmp_path):
    with pytest.raises(OSError, match="2 files are missing"):
        fetch_superalloy(data_home=tmp_path, download_if_missing=False)
    data = fetch_superalloy(data_home=tmp_path)
    assert_array_equal(data.images, MICROGRAPH[np.newaxis], strict=True)
    assert_array_equal(data.target, [LABELS])
    assert_array_equal(fetch_superalloy(data_home=tmp_path, return_X_y=True), [data.images, data.target])
    assert server.requests == ["val/a.tif", "val_annot/a_mask.tif"]


def test_a_damaged_file_is_replaced_unless_downloads_are_off(server, tmp_path):
    (tmp_path / "brodatz").mkdir()
    (tmp_path / "brodatz" / "D1.gif").write_bytes(b"GIF89a")
    with pytest.raises(OSError, match=r"2 files are missing .* damaged"):
        fetch_brodatz(plates=[1, 2], data_home=tmp_path, download_if_missing=False)
    assert server.requests == []
    assert_array_equal(fetch_brodatz(plates=[1], data_home=tmp_path).images[0], PLATES[1])


def test_the_data_folder_is_the_argument_then_the_variable_then_the_cache(server, tmp_path, monkeypatch):
    monkeypatch.setattr(_download.pooch, "os_cache", lambda name: tmp_path / "cache")
    monkeypatch.setenv("SKLEARN_AREASCALE_DATA", str(tmp_path / "variable"))
    fetch_brodatz(plates=[1], data_home=str(tmp_path / "argument"))
    fetch_brodatz(plates=[2])
    monkeypatch.setenv("SKLEARN_AREASCALE_DATA", "")
    fetch_brodatz(plates=[14])
    found = {path.relative_to(tmp_path).as_posix() for path in tmp_path.rglob("*.gif")}
    assert found == {"argument/brodatz/D1.gif", "variable/brodatz/D2.gif", "cache/brodatz/D14.gif"}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"plates": [0]}, "positive integer"),
        ({"plates": [113]}, "from 1 to 112"),
        ({"plates": ["D1"]}, "positive integer"),
        ({"plates": 32}, "a sequence"),
        ({"plates": []}, "one or more"),
        ({"plates": [1, 1]}, "different"),
        ({"tile_size": 641}, "from 1 to 640"),
        ({"tile_size": 64.0}, "positive integer"),
    ],
)
def test_bad_arguments_are_refused_before_any_download(server, tmp_path, arguments, message):
    with pytest.raises((TypeError, ValueError), match=message):
        fetch_brodatz(data_home=tmp_path, **arguments)
    assert server.requests == []


def test_the_real_album_matches_the_checksums(real_data):
    album = fetch_brodatz(data_home=real_data("brodatz").parent, download_if_missing=False)
    assert album.images.shape == (112, 640, 640)
    assert_array_equal(album.target, np.arange(1, 113))


def test_the_real_superalloy_matches_the_checksums_and_the_benchmarks_copy(real_data):
    data = fetch_superalloy(data_home=real_data("superalloy").parent, download_if_missing=False)
    assert data.images.shape == data.target.shape == (10, 512, 512)
    copy = real_data("pixels/superalloy")
    for index, (image, labels) in enumerate(zip(data.images, data.target, strict=True)):
        assert_array_equal(image, PIL.Image.open(copy / f"images/{index}.png"))
        # That copy counts from 1, and has the large precipitates first.
        assert_array_equal(np.array([1, 3, 2])[labels], PIL.Image.open(copy / f"labels/{index}.png"))
