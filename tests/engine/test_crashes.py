"""A call that crashes or hangs is named, and costs one replicate."""

import os
import signal

import numpy as np
import pytest

import twinsim
from twinsim.errors import CodeError
from twinsim.processes import pool

pytestmark = pytest.mark.long

DRAW = """
import ctypes, os, time
@study.data(vectorized=True)
def draw(rng, reps): return rng.random(reps)
@study.method(vectorized=True)
def first(data): return data
"""


def assert_lost_alone(results, text):
    table = results.replicates
    u, own = table.estimate[table.method == "first"].to_numpy(), table[table.method == "m"]
    assert (u < 0.02).any()
    np.testing.assert_array_equal(own.estimate, np.where(u < 0.02, np.nan, u))
    [row] = results.messages.to_dict("records")
    assert (row["method"], row["problem"], row["replicate"]) == ("m", "failed", np.argmax(u < 0.02))
    assert text in row["message"]


@pytest.mark.parametrize(
    ("fault", "text"),
    [
        ("ctypes.string_at(0)", "Segmentation fault"),
        ("os._exit(0)", "quit (status 0)"),
        ("os.kill(os.getpid(), 9)", "Killed"),
        ("sum(range(10**14))", "time limit of 1 s"),
    ],
)
def test_a_python_call_that_never_returns_fails_alone(project, fault, text):
    method = f"@study.method\ndef m(data): return {fault} if data < 0.02 else data"
    assert_lost_alone(
        twinsim.run(project.study("s.py", DRAW + method), reps=100, time_limit=1), text
    )


def test_a_crash_in_a_block_is_traced_to_its_replicate(project):
    code = DRAW.replace(
        "rng.random(reps)", "np.where(np.arange(reps) == 77, 0, rng.random(reps) + 1)"
    )
    method = (
        "@study.method(vectorized=True)\ndef m(data): return data if data.all() else os._exit(3)"
    )
    assert_lost_alone(twinsim.run(project.study("s.py", code + method), reps=100), "status 3")


def test_an_r_call_past_the_time_limit_fails_alone(project):
    r_file = project.write("s.R", "m <- function(data) { while (data < 0.02) NULL; data }")
    file = project.study("s.py", DRAW)
    results = twinsim.run(file, reps=100, r=r_file, methods=["m"], time_limit=1)
    assert_lost_alone(results, "time limit of 1 s")


@pytest.mark.parametrize("language", ["py", "R"])
def test_a_long_silence_is_reported_while_it_lasts(project, monkeypatch, capsys, language):
    monkeypatch.setattr(pool, "SILENCE", 1)
    project.study("s.py", "import time\n@study.method\ndef m(n): return time.sleep(1.5 * (n == 3))")
    project.write("s.R", "m <- function(n) Sys.sleep(0.01 + 1.5 * (n == 3))")
    twinsim.run(project / f"s.{language}", {"n": range(9)}, 1, methods=["m"])
    assert f"`m` in s.{language}, in s at n=3" in (said := capsys.readouterr().err)
    assert "replicate 0, has run for 1 s" in said


def test_a_worker_that_the_system_kills_once_fails_no_replicate(project):
    method = f"""
@study.method
def m(data):
    if data < 0.02 and not os.path.exists(once := {str(project / "once")!r}):
        open(once, "w"); os.kill(os.getpid(), {signal.SIGKILL})
    return data"""
    assert twinsim.run(project.study("s.py", DRAW + method), reps=200).messages.empty
    assert os.path.exists(project / "once")


def test_a_crash_outside_any_replicate_stops_the_run_by_name(project):
    file = project.study("s.py", DRAW + "@study.estimand\ndef truth(n): return n or os._exit(4)")
    with pytest.raises(CodeError, match=r"status 4\) in `truth` in s.py, in s at n=0"):
        twinsim.run(file, {"n": [1, 0]}, 10)


@pytest.mark.parametrize("arguments", ["data, rng, reps", "rng, reps"])
def test_a_fault_in_a_blocks_own_draws_fails_about_as_many_as_have_it(project, arguments):
    method = f"""
@study.method(vectorized=True)
def m({arguments}):
    u = rng.random(reps)
    if (u < 0.02).any(): raise ValueError("small")
    return u"""
    table = twinsim.run(project.study("s.py", DRAW + method), reps=4096).replicates
    own = table[table.method == "m"]
    blocks = own.message.str.contains("whole block")
    assert blocks.mean() < 0.2
    assert (own.status[~blocks] == "failed").mean() == pytest.approx(0.02, abs=0.008)
    assert own.estimate.mean() == pytest.approx(0.51, abs=0.02)


def test_a_lone_surrogate_in_a_message_is_spelt_out(project):
    method = "@study.method\ndef m(data): return data if data > 0.1 else os.stat(exit('\\udc80'))"
    assert "\\udc80" in twinsim.run(project.study("s.py", DRAW + method)).messages.message[0]
