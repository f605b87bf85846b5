"""The theme, and saving a plot."""

import os
import subprocess
import sys

import matplotlib as mpl
import pandas as pd
import plotnine as p9
import pytest
from PIL import Image

from twinsim.errors import InputError
from twinsim.figures.style import save, theme

SCRIPT = """
import pandas as pd, plotnine as p9
from twinsim.figures.style import save, theme
data = pd.DataFrame({"x": [1, 2, 1, 2], "y": [1, 4, 2, 3], "m": list("θθbb")})
plot = p9.ggplot(data, p9.aes("x", "y", color="m", shape="m", size="y")) + p9.geom_point()
save(plot + theme(3, 3), "a.png", "a.pdf", "a.svg")
"""


def titled(title):
    data = pd.DataFrame({"x": [1, 2]})
    return p9.ggplot(data, p9.aes("x", "x")) + p9.geom_point() + p9.labs(title=title)


def test_bytes_ignore_the_folder_the_date_the_hash_seed_and_matplotlibrc(tmp_path):
    for number, settings in enumerate(
        ["", "savefig.bbox: tight\ntext.usetex: True\nfont.size: 30"]
    ):
        folder = tmp_path / f"folder {number}"
        folder.mkdir()
        (folder / "matplotlibrc").write_text(settings)
        variables = {"PYTHONHASHSEED": str(number), "SOURCE_DATE_EPOCH": str(number * 10**9)}
        subprocess.run(
            [sys.executable, "-c", SCRIPT], cwd=folder, env=os.environ | variables, check=True
        )
    for name in ("a.png", "a.pdf", "a.svg"):
        first, second = (path.read_bytes() for path in sorted(tmp_path.glob(f"*/{name}")))
        assert first == second, name


@pytest.mark.parametrize("look", [theme(3, 2), p9.theme_gray()], ids=["ours", "plotnine's"])
def test_dollars_stay_text(tmp_path, look):
    # As a formula, this title would be an error.
    save(titled(r"$\nosuch$ 5% a_b θ") + look + p9.theme(svg_usefonts=True), tmp_path / "a.svg")
    assert r">$\nosuch$ 5% a_b θ</text>" in (tmp_path / "a.svg").read_text(encoding="utf-8")


def test_formulas_can_be_asked_for_and_a_failure_leaves_no_file(tmp_path):
    with pytest.raises(ValueError, match="nosuch"):
        save(titled(r"$\nosuch$") + theme(math=True), tmp_path / "a.png")
    assert not list(tmp_path.iterdir())


def test_saving_changes_neither_the_plot_nor_matplotlib(tmp_path):
    plot, before = titled("a") + theme(3, 2), dict(mpl.rcParams)
    save(plot, tmp_path / "a.png")
    save(plot, tmp_path / "b.png")
    assert (tmp_path / "a.png").read_bytes() == (tmp_path / "b.png").read_bytes()
    assert {key for key in before if before[key] != mpl.rcParams[key]} <= {"backend"}


@pytest.mark.parametrize(
    ("look", "dpi"), [(theme(), 300), (p9.theme_gray(), 300), (theme() + p9.theme(dpi=400), 400)]
)
def test_a_png_has_at_least_300_dpi(tmp_path, look, dpi):
    save(titled("a") + look + p9.theme(figure_size=(2, 1.5)), tmp_path / "a.png")
    with Image.open(tmp_path / "a.png") as image:
        assert (image.width, round(image.info["dpi"][0])) == (2 * dpi, dpi)


def test_an_unknown_format_is_refused(tmp_path):
    with pytest.raises(InputError, match=r"must end in \.png"):
        save(titled("a"), tmp_path / "a.doc")
