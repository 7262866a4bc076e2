"""The README's Python and the demo run as they stand."""

import re
import runpy
from pathlib import Path

import matplotlib.pyplot as plt
import PIL.Image
import pytest

CHECKOUT = Path(__file__).parents[1]


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(plt, "show", lambda: None)


@pytest.mark.filterwarnings("error")
def test_readme_blocks_print_what_their_comments_say(capsys):
    readme = (CHECKOUT / "README.md").read_text(encoding="utf-8")
    blocks = re.findall(r"^```python\n(.*?)^```", readme, re.DOTALL | re.MULTILINE)
    assert blocks
    for block in blocks:
        exec(block, {})
        stated = [float(figure) for figure in re.findall(r"# about ([\d.]+)", block)]
        assert [float(line) for line in capsys.readouterr().out.split()] == pytest.approx(stated, abs=0.005)


def test_demo_counts_and_saves_its_picture(capsys):
    runpy.run_path(str(CHECKOUT / "examples" / "demo.py"), run_name="__main__")
    printed = capsys.readouterr().out
    (textures,) = map(float, re.findall(r"([\d.]+)%", printed))
    ((small, large),) = re.findall(r"touch: (\d+) and (\d+)", printed)
    assert "of 24: 24" in printed and textures >= 90
    assert (int(small), int(large)) == pytest.approx((36, 18), abs=1)
    with PIL.Image.open("demo.png") as picture:
        assert picture.width > 1000
