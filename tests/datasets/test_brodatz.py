"""The Brodatz loader, against generated plates on a loopback server."""

import hashlib
import io
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from types import SimpleNamespace

import numpy as np
import PIL.Image
import pytest
from numpy.testing import assert_array_equal

from sklearn_areascale.datasets import _brodatz, fetch_brodatz

PLATES = {n: np.random.default_rng(n).integers(0, 4, (640, 640), dtype=np.uint8) * 60 for n in (1, 2, 14)}


@pytest.fixture(scope="module")
def gifs():
    files = {f"D{number}.gif": io.BytesIO() for number in PLATES}
    for plate, file in zip(PLATES.values(), files.values(), strict=True):
        PIL.Image.fromarray(plate).save(file, "GIF")
    return {name: file.getvalue() for name, file in files.items()}


@pytest.fixture
def server(gifs, monkeypatch, tmp_path_factory):
    """Stands in for the real source. `fault` spoils D2.gif, and `requests` lists what was asked for."""
    state = SimpleNamespace(fault=None, requests=[])

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            name = self.path.lstrip("/")
            state.requests.append(name)
            fault = state.fault if name == "D2.gif" else None
            body = gifs["D1.gif" if fault == "other bytes" else name]
            self.send_response(404 if fault == "not found" else 200)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body[: 100 if fault in ("cut short", "not found") else None])

        def log_message(self, *args):
            pass

    checksums = tmp_path_factory.mktemp("registry") / "checksums.txt"
    checksums.write_text("".join(f"{name} {hashlib.sha256(gif).hexdigest()}\n" for name, gif in gifs.items()))
    with HTTPServer(("127.0.0.1", 0), Handler) as httpd:
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setattr(_brodatz, "BASE_URL", f"http://127.0.0.1:{httpd.server_port}/")
        monkeypatch.setattr(_brodatz, "CHECKSUMS", checksums)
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


@pytest.mark.parametrize("fault", ["cut short", "other bytes", "not found"])
def test_a_bad_download_leaves_nothing_bad_and_the_next_call_mends_it(server, tmp_path, fault):
    server.fault = fault
    with pytest.raises(OSError, match=r"Could not download .*D2\.gif"):
        fetch_brodatz(plates=[1, 2], data_home=tmp_path)
    assert [path.name for path in (tmp_path / "brodatz").iterdir()] == ["D1.gif"]
    server.fault = None
    assert_array_equal(fetch_brodatz(plates=[1, 2], data_home=tmp_path).images[1], PLATES[2])
    assert server.requests == ["D1.gif", "D2.gif", "D2.gif"]


def test_a_damaged_file_is_replaced_unless_downloads_are_off(server, tmp_path):
    (tmp_path / "brodatz").mkdir()
    (tmp_path / "brodatz" / "D1.gif").write_bytes(b"GIF89a")
    with pytest.raises(OSError, match=r"2 Brodatz plates are missing .* damaged"):
        fetch_brodatz(plates=[1, 2], data_home=tmp_path, download_if_missing=False)
    assert server.requests == []
    assert_array_equal(fetch_brodatz(plates=[1], data_home=tmp_path).images[0], PLATES[1])


def test_the_data_folder_is_the_argument_then_the_variable_then_the_cache(server, tmp_path, monkeypatch):
    monkeypatch.setattr(_brodatz.pooch, "os_cache", lambda name: tmp_path / "cache")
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
        ({"plates": [0]}, "from 1 to 112"),
        ({"plates": [113]}, "from 1 to 112"),
        ({"plates": ["D1"]}, "an integer"),
        ({"plates": 32}, "a sequence"),
        ({"plates": []}, "empty"),
        ({"plates": [1, 1]}, "repeats"),
        ({"tile_size": 641}, "from 1 to 640"),
        ({"tile_size": 64.0}, "an integer"),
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
