"""The store, and stopping at a precision: less work, and never another result."""

import shutil

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import twinsim
from twinsim import Study

CALLS = []


@pytest.fixture(autouse=True)
def in_this_process(monkeypatch):
    """These tests are about records. With no workers they are quick, and can count the calls."""
    monkeypatch.setattr("twinsim.api._packed", lambda source, *_: source)
    CALLS.clear()


def counting_study(vectorized):
    study = Study()
    study.data(vectorized=True)(lambda rng, reps, sd: rng.normal(0, sd, (reps, 2)))
    study.estimand(lambda: {"one": 0, "both": [0, 0]})

    @study.method(vectorized=vectorized)
    def m(data):
        CALLS.append(("m", data.size // 2))
        return {"one": {"estimate": data[..., 0], "se": 1}, "both": data}

    @study.method(vectorized=True)
    def other(data):
        CALLS.append(("other", len(data)))
        return {"one": data[:, 1]}

    return study


def calls(method):
    return sum(count for name, count in CALLS if name == method)


def tables(study, store=None, grid=None, **config):
    results = twinsim.run(study, grid or {"sd": [1]}, cores=1, store=store, **config)
    return results.summary, results.replicates.drop(columns="components", errors="ignore"), results


def assert_same(first, second):
    for one, two in zip(first[:2], second[:2], strict=True):
        pd.testing.assert_frame_equal(one, two, check_exact=True)
    vectors = [each[2].replicates.get("components", []) for each in (first, second)]
    assert np.array_equal(*(np.concatenate([[], *each]) for each in vectors))


GOALS = st.fixed_dictionaries(
    {
        "reps": st.sampled_from([1, 100, 128, 1000, 32768, 33000, 70000, 1_200_000]),
        "keep": st.sampled_from([0, 50, 1000, 40000]),
        "target_mcse": st.sampled_from([{}, {"bias": 0.03}, {"bias": 0.005}]),
        "alpha": st.sampled_from([0.05, 0.1]),
        "reference": st.sampled_from(["m", "other"]),
    }
)


@settings(max_examples=20)
@given(st.lists(GOALS, min_size=2, max_size=4))
def test_whatever_ran_before_the_result_is_that_of_a_fresh_run(tmp_path_factory, goals):
    study, store = counting_study(True), tmp_path_factory.mktemp("store")
    for goal in goals:
        assert_same(tables(study, store, **goal), tables(study, **goal))


@pytest.mark.parametrize(("vectorized", "reps"), [(False, 12_000), (True, 1_500_000)])
def test_more_replicates_or_scenarios_compute_only_what_is_new(tmp_path, vectorized, reps):
    study = counting_study(vectorized)
    tables(study, tmp_path, reps=reps)
    twice = {"reps": 2 * reps}
    for change, new in [({}, 0), (twice, reps), (twice | {"grid": {"sd": [2, 1]}}, 2 * reps)]:
        CALLS.clear()
        found = tables(study, tmp_path, **{"reps": reps} | change)
        assert new <= calls("m") <= 1.03 * new + (256 if vectorized else 4)
        assert_same(found, tables(study, **{"reps": reps} | change))


@pytest.mark.parametrize("change", [{"alpha": 0.2}, {"reference": "other"}, {"null_value": 1}])
def test_the_level_and_the_reference_need_no_method_to_run_again(tmp_path, change):
    study = counting_study(False)
    tables(study, tmp_path, reps=3000, keep=10)
    CALLS.clear()
    found = tables(study, tmp_path, reps=3000, keep=10, **change)
    assert (calls("m"), calls("other")) == (4, 256)  # the spot check
    assert_same(found, tables(study, reps=3000, keep=10, **change))


@pytest.mark.parametrize(("reps", "reference_too"), [(50_000, False), (1_200_000, True)])
def test_a_new_method_needs_the_reference_only_beyond_what_is_stored(tmp_path, reps, reference_too):
    study = counting_study(True)
    tables(study, tmp_path, reps=reps)
    study.method(vectorized=True)(lambda data: {"one": data.mean(axis=1)})
    CALLS.clear()
    found = tables(study, tmp_path, reps=reps)
    assert calls("other") == 256
    assert (calls("m") > 256) == reference_too
    assert calls("m") < reps / 4
    assert_same(found, tables(study, reps=reps))


@pytest.mark.parametrize(
    "damage", [lambda b: b[:-5], lambda b: b"", lambda b: b[:900] + bytes([b[900] ^ 1]) + b[901:]]
)
def test_a_damaged_record_is_computed_again(tmp_path, damage):
    study = counting_study(True)
    first = tables(study, tmp_path)
    for record in (tmp_path / "study/python").iterdir():
        record.write_bytes(damage(record.read_bytes()))
    CALLS.clear()
    assert_same(tables(study, tmp_path), first)
    assert calls("m") > 1000


def test_the_store_is_bounded_however_the_grid_changes(tmp_path):
    for edit in range(4):
        grid = {"sd": [60 * edit + i + 1 for i in range(60)]}
        tables(counting_study(True), tmp_path, grid, reps=1)
    assert len(list((tmp_path / "study/python").iterdir())) == 240


@pytest.mark.parametrize("cached", ["", "@functools.cache"])
def test_the_store_grows_linearly_with_a_data_file_for_each_scenario(project, cached):
    file = project.study(
        "s.py",
        f"import functools\n{cached}\n"
        f"def load(k): return float(open(f'{project.folder}/{{k}}.txt').read())\n"
        "@study.method\ndef m(k): return load(k)",
    )
    sizes = []
    for count in (30, 300):
        for k in range(count):
            project.write(f"{k}.txt", "1")
        shutil.rmtree(project / "store", ignore_errors=True)
        twinsim.run(file, {"k": range(count)}, 3, store=project / "store")
        sizes.append(sum(path.stat().st_size for path in (project / "store").rglob("*")))
    assert sizes[1] < 11 * sizes[0]


def test_earlier_results_stay_whole_when_a_later_run_overwrites_the_store(tmp_path):
    study = counting_study(True)
    early = twinsim.run(study, {"sd": 1}, 50, cores=1, store=tmp_path)
    twinsim.run(study, {"sd": 1}, 50, cores=1, store=tmp_path, seed=2)
    assert_same(
        (early.summary, early.replicates.drop(columns="components"), early), tables(study, reps=50)
    )


def test_each_scenario_stops_at_its_precision_on_any_number_of_cores():
    study = counting_study(False)
    one, two = (
        twinsim.run(study, {"sd": [0.2, 1, 3]}, 30_000, target_mcse={"bias": 0.01}, cores=cores)
        for cores in (1, 2)
    )
    pd.testing.assert_frame_equal(one.summary, two.summary, check_exact=True)
    bias = one.summary.query("measure == 'bias' and method == 'm'")
    assert list(bias.mcse <= 0.01) == [True, True, False]
    assert 9000 < bias.reps.iloc[1] < 13_000
    assert bias.reps.iloc[0] < 1000
    assert bias.reps.iloc[2] == 30_000
    assert "ran out" in bias.note.iloc[2]


@pytest.mark.parametrize(("output", "measure"), [("estimate", "mean"), ("p_value", "rejection")])
def test_a_rare_event_that_has_not_been_seen_does_not_stop_the_run(output, measure):
    study = Study()

    @study.method(vectorized=True)
    def rare(rng, reps):
        event = rng.random(reps) < 1e-4
        return {output: event if output == "estimate" else ~event}

    table = twinsim.run(study, reps=10**7, target_mcse={measure: 0.05}).summary
    row = table.set_index("measure").loc[measure]
    assert 10 <= round(row.value * row.reps) < 30
