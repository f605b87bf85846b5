"""Nothing but the seed, the study's name and the scenario decides a replicate."""

import os
import threading
import time
from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

import twinsim
from twinsim import Study
from twinsim.engine.outputs import join
from twinsim.engine.random.streams import largest_block, loop_blocks, vector_blocks
from twinsim.engine.scenario import Scenario

METHODS = {
    "looped": (lambda data: data.mean(), False),
    "looped_drawing": (lambda data, rng: data[0] + rng.poisson(3), False),
    "forgets_rng": (lambda data: data[0] + stats.norm.rvs(), False),
    "block": (lambda data: data.max(axis=1), True),
    "block_drawing": (lambda data, rng, reps: data[:, 0] + rng.random(reps), True),
}


def make(methods, vectorized):
    study = Study()
    study.setup(lambda rng: {"centre": rng.normal()})
    if vectorized:
        study.data(vectorized=True)(lambda rng, reps, n, centre: rng.normal(centre, 1, (reps, n)))
    else:
        study.data(lambda rng, n, centre: rng.normal(centre, 1, n))
    study.estimand(lambda centre: centre)
    for name in methods:
        function, is_vectorized = METHODS[name]
        function.__name__ = name
        study.method(vectorized=is_vectorized)(function)
    return study


def estimates(study, grid, reps, **more):
    table = twinsim.run(study, grid, reps, cores=1, **more).replicates
    keys = zip(table.n, table.tag, table.method, table.replicate, strict=True)
    return dict(zip(keys, table.estimate, strict=True))


@pytest.fixture(scope="module")
def everything():
    grid = {"n": [1, 3, 5000], "tag": ["a", "b"]}
    return {v: estimates(make(METHODS, v), grid, 300) for v in (False, True)}


def some(values):
    return st.lists(st.sampled_from(values), min_size=1, unique=True)


@settings(max_examples=25)
@given(some(list(METHODS)), some([1, 3, 5000]), some("ab"), st.integers(1, 300), st.booleans())
def test_methods_scenarios_reps_and_order_change_no_replicate(
    everything, methods, sizes, tags, reps, vectorized
):
    found = estimates(make(methods, vectorized), {"tag": tags, "n": sizes}, reps)
    assert len(found) == len(methods) * len(sizes) * len(tags) * reps
    assert found.items() <= everything[vectorized].items()


@pytest.mark.parametrize("vectorized", [False, True])
def test_no_two_replicates_scenarios_or_methods_share_a_stream(everything, vectorized):
    study = Study()
    for name in ("a", "b"):

        def method(rng, reps=None):
            return rng.random(reps)

        method.__name__ = name
        study.method(vectorized=vectorized)(method)
    runs = [{}, {"seed": 2}, {"name": "other"}]
    grid = {"n": [1, 2], "tag": ["x"]}
    values = [x for more in runs for x in estimates(study, grid, 5000, **more).values()]
    assert len(set(values)) == 60_000
    assert len(set(everything[vectorized].values())) > 0.89 * len(everything[vectorized])


def test_a_whole_number_is_the_same_scenario_as_a_float():
    study = make(["looped"], False)
    assert estimates(study, {"n": 2, "tag": 1}, 9) == estimates(study, {"n": 2, "tag": 1.0}, 9)


@pytest.mark.parametrize(("method", "reps"), [("looped_drawing", 40_000), ("block", 3_000_000)])
def test_cores_change_no_bit(method, reps):
    runs = [twinsim.run(make([method], True), {"n": [8, 9]}, reps, cores=c) for c in (1, 2)]
    pd.testing.assert_frame_equal(runs[0].summary, runs[1].summary, check_exact=True)
    pd.testing.assert_frame_equal(runs[0].replicates, runs[1].replicates, check_exact=True)


def test_a_slow_method_on_one_scenario_uses_both_cores():
    study = Study()

    @study.method
    def slow(rng):
        time.sleep(0.1)
        return {"estimate": rng.random(), "process": os.getpid()}

    assert twinsim.run(study, reps=60, cores=2).replicates.process.nunique() == 2


def test_a_replicate_of_a_million_values():
    study = Study()
    study.data(vectorized=True)(lambda rng, reps: rng.normal(size=(reps, 10**6)))
    study.estimand(lambda: np.zeros(10**6))
    study.method(vectorized=True)(lambda data: data)
    mse = twinsim.run(study, reps=12, cores=1).summary.set_index("measure").value["mse"]
    assert mse == pytest.approx(1, abs=5 * (2 / 12e6) ** 0.5)


@given(st.integers(0, 10**7), st.integers(1, 10**7))
def test_blocks_tile_the_replicates_and_nest(replicate, size):
    largest = largest_block(size)
    assert largest == 1 or largest * size <= 2**22
    for blocks in (loop_blocks(largest), vector_blocks(largest)):
        block = blocks.around(replicate)
        assert replicate in block
        assert blocks.around(block[0]) == blocks.around(block[-1]) == block
    assert loop_blocks(largest).around(replicate)[-1] in vector_blocks(largest).around(replicate)


@pytest.mark.parametrize("method", ["in_r", "looped", "block"])
@pytest.mark.parametrize("size", [2, 5, 50, 9000])
def test_how_a_range_is_cut_changes_no_bit_of_a_vectors_loss(project, opened, method, size):
    code = f"""
        @study.data(vectorized=True)
        def draw(rng, reps): return rng.normal(size=(reps, {size}))
        @study.estimand
        def truth(): return np.linspace(0, 1, {size})
        @study.method
        def looped(data): return data / 3
        @study.method(vectorized=True)
        def block(data): return data / 3
        """
    r_file = project.write("s.R", "in_r <- function(data) data / 3")
    with opened(code, r=r_file, methods=["in_r"]) as study:
        scenario = Scenario(study.twins.design("python"), {})
        whole = scenario.run(0, 40)[method]
        cuts = pairwise([0, 1, 2, 3, 5, 8, 9, 12, 40])
        parts = join([scenario.run(a, b)[method] for a, b in cuts])
    losses = [outputs.targets[""]["squared_error"] for outputs in (whole, parts)]
    np.testing.assert_array_equal(*losses)


def test_a_study_that_cannot_be_sent_to_a_worker_runs_on_one_core(capsys):
    study, lock = Study(), threading.Lock()

    @study.method
    def m(rng):
        with lock:
            time.sleep(0.02)
        return rng.random()

    assert twinsim.run(study, reps=100, cores=2).replicates.estimate.nunique() == 100
    assert "a core fewer" in capsys.readouterr().err
