"""The store, and stopping at a precision: less work, and never another result."""

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import twinsim
from twinsim import Study
from twinsim.config import StudyConfig
from twinsim.engine.store import DiskStore, MemoryStore
from twinsim.simulation import Simulation
from twinsim.study.binding import Source, Twins


def counting_study(vectorized, calls):
    study = Study()
    study.data(vectorized=True)(lambda rng, reps, sd: rng.normal(0, sd, (reps, 2)))
    study.estimand(lambda: {"one": 0, "both": [0, 0]})

    @study.method(vectorized=vectorized)
    def m(data):
        calls.append(data.size // 2)
        return {"one": data[..., 0], "both": data}

    return study


def tables(study, store, **config):
    config = StudyConfig.model_validate({"grid": {"sd": [1]}} | config)
    simulation = Simulation(Twins(Source("s", 1, config, study=study)), lambda *_: store, 1)
    done = simulation.summarize()
    batches = simulation.replicate_table(done.outputs).batches(simulation.kept_blocks())
    return repr(done.summary), [batch.serialize().to_pybytes() for batch in batches]


GOALS = st.fixed_dictionaries(
    {
        "reps": st.sampled_from([1, 100, 128, 1000, 32768, 33000, 70000]),
        "keep": st.sampled_from([0, 50, 1000, 40000]),
        "target_mcse": st.sampled_from([{}, {"bias": 0.03}, {"bias": 0.005}]),
    }
)


@settings(max_examples=60)
@given(st.lists(GOALS, min_size=2, max_size=4))
def test_whatever_ran_before_the_result_is_that_of_a_fresh_run(goals):
    study, store = counting_study(True, []), MemoryStore()
    for goal in goals:
        assert tables(study, store, **goal) == tables(study, MemoryStore(), **goal)


@pytest.mark.parametrize(("vectorized", "reps"), [(False, 3000), (False, 12_000), (True, 10**6)])
def test_more_replicates_or_scenarios_compute_only_what_is_new(tmp_path, vectorized, reps):
    calls = []
    study, store = counting_study(vectorized, calls), DiskStore(tmp_path, "key")
    tables(study, store, reps=reps)
    for change, new in [({}, 0), ({"reps": 2 * reps}, reps), ({"grid": {"sd": [2, 1]}}, reps)]:
        calls.clear()
        found = tables(study, store, **{"reps": reps} | change)
        # Going back to fewer replicates than are tallied has to start again.
        assert new <= sum(calls) <= 1.1 * new * (2 if "grid" in change and reps > 10_000 else 1)
        assert found == tables(study, MemoryStore(), **{"reps": reps} | change)


@pytest.mark.parametrize(
    "damage", [lambda b: b[:-5], lambda b: b"", lambda b: b[:900] + bytes([b[900] ^ 1]) + b[901:]]
)
def test_a_damaged_entry_is_computed_again(tmp_path, damage):
    calls = []
    study, store = counting_study(True, calls), DiskStore(tmp_path, "key")
    first = tables(study, store)
    [entry] = tmp_path.iterdir()
    entry.write_bytes(damage(entry.read_bytes()))
    calls.clear()
    assert tables(study, store) == first
    assert calls


def test_the_store_is_bounded_however_code_and_grid_change(tmp_path):
    for edit in range(4):
        store, grid = DiskStore(tmp_path, f"key {edit}"), [60 * edit + i + 1 for i in range(60)]
        tables(counting_study(True, []), store, reps=1, grid={"sd": grid})
        store.prune({"sd": sd} for sd in grid)
    assert len(list(tmp_path.iterdir())) == 160
    assert all(store.load({"sd": sd}) for sd in grid)


def test_each_scenario_stops_at_its_precision_on_any_number_of_cores():
    study = counting_study(False, [])
    one, two = (
        twinsim.run(study, {"sd": [0.2, 1, 3]}, 30_000, target_mcse={"bias": 0.01}, cores=cores)
        for cores in (1, 2)
    )
    pd.testing.assert_frame_equal(one.summary, two.summary, check_exact=True)
    bias = one.summary.query("measure == 'bias'")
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
