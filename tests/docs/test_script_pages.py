"""The pages for those who write only R do what they show, and what they say."""

import pytest

import twinsim
from twinsim.yaml_files import parse


def test_the_tutorial_compares_the_scripts_two_models(reader):
    assert len(reader.follow("docs/tutorials/script.md")) == 2
    bias = reader.project.table("paper").query("measure == 'bias'")
    assert bias.method.tolist() == ["short", "long"] * 2
    assert (bias.value.abs() < 4 * bias.mcse).all()
    assert not (reader.project / "results.rds").exists()


def test_a_simdesign_script(reader):
    reader.copy_files("docs/how-to/simdesign.md")
    keys = parse(reader.project / "config.yaml")["studies"]["centres"]
    bias = twinsim.run(cores=1, **keys).summary.query("measure == 'bias' and n == 40")
    found = dict(zip(bias.method, bias.value, strict=True))
    assert found == pytest.approx({"mean": 0, "median": -0.29}, abs=0.04)


def test_methods_with_no_code(reader):
    reader.copy_files("docs/how-to/model-fits.md")
    summary = reader.results().summary
    size = summary.query("measure == 'rejection' and effect == 0 and method == 'mixed'")
    assert size.value.item() == pytest.approx(0.05, abs=0.025)
    assert set(summary.language) == {"python"}
