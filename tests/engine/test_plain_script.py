"""A study's functions behave as they would in a plain script."""

import numpy as np
import pandas as pd
import pytest

import twinsim
from twinsim.errors import CodeError

pytestmark = pytest.mark.long


def value(results, measure="mean", method=None):
    table = results.summary[results.summary.measure == measure]
    return table[table.method == (method or table.method)].value.to_numpy()


def test_an_edit_through_ravel_reaches_the_draws(project):
    file = project.study(
        "s.py",
        """
        @study.data(vectorized=True)
        def draw(rng, reps, n):
            x = rng.normal(size=(reps, n))
            x.ravel()[:] += 1
            return x
        @study.method(vectorized=True)
        def m(data): return data.mean(axis=1)
        """,
    )
    assert value(twinsim.run(file, {"n": [5, 128, 129]}, 2000)) == pytest.approx([1] * 3, abs=0.05)


@pytest.mark.parametrize("vectorized", [False, True])
def test_a_rewound_generator_repeats_its_draws(project, vectorized):
    file = project.study(
        "s.py",
        f"""
        @study.method(vectorized={vectorized})
        def gap(rng, reps=1):
            state = rng.bit_generator.state
            first = rng.binomial(1, 0.5, (reps, 30))
            rng.bit_generator.state = state
            return abs(first - rng.binomial(1, 0.5, (reps, 30))).sum(axis=1)
        """,
    )
    assert value(twinsim.run(file, reps=600)) == 0


@pytest.mark.parametrize("vectorized", [False, True])
def test_masks_survive_in_data_and_results(project, vectorized):
    file = project.study(
        "s.py",
        f"""
        @study.data(vectorized={vectorized})
        def draw(rng, reps=None):
            return np.ma.masked_greater(rng.normal(size=(reps, 3) if reps else 3), 0)
        @study.method(vectorized=True)
        def block(data): return data.mean(axis=1)
        @study.method
        def each(data): return {{"estimate": data.mean()}}
        """,
    )
    results = twinsim.run(file, reps=4000)
    assert value(results) == pytest.approx([-((2 / np.pi) ** 0.5)] * 2, abs=0.04)
    assert value(results, "undefined") == pytest.approx([1 / 8] * 2, abs=0.025)


@pytest.mark.parametrize(
    "method",
    [
        "def m(data): OUT.update(estimate=data[0]); return OUT",
        "def m(data): ARRAY[0] = data[0]; return {'estimate': ARRAY[:1]}",
        "def m(data): SERIES['estimate'] = data[0]; return SERIES",
        "def m(data): LIST[0] = data[0]; return LIST",
    ],
)
def test_a_result_object_may_be_reused(project, method):
    file = project.study(
        "s.py",
        "import pandas as pd\n"
        "OUT, ARRAY, SERIES, LIST = {}, np.zeros(9), pd.Series({'estimate': 0.0}), [0]\n"
        f"@study.data\ndef draw(rng): return rng.random(1)\n@study.method\n{method}",
    )
    assert twinsim.run(file, reps=600).replicates.estimate.nunique() == 600


def test_vectorized_functions_may_reuse_their_buffers(project):
    file = project.study(
        "s.py",
        """
        DATA, OUT = np.zeros((2, 20_000))
        @study.data(vectorized=True)
        def draw(rng, reps): return rng.random(out=DATA[:reps])
        @study.method(vectorized=True)
        def m(data): return np.add(data, 1, out=OUT[: len(data)])
        """,
    )
    assert twinsim.run(file, reps=3000).replicates.estimate.nunique() == 3000


def test_a_worker_may_grow_and_its_garbage_is_collected(project):
    file = project.study(
        "s.py",
        """
        import resource, time
        KEPT = []
        @study.method
        def m(rng):
            KEPT.append(np.ones(50_000))
            cycle = [np.ones(400_000), [[] for _ in range(500)]]
            cycle.append(cycle)
            megabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
            return {"estimate": rng.random(), "spare": megabytes - 0.4 * len(KEPT)}
        """,
    )
    table = twinsim.run(file, reps=1800, cores=2).replicates
    assert table.estimate.nunique() == 1800
    assert table.spare.max() - table.spare.min() < 1000  # 5,800 if nothing were collected


@pytest.mark.parametrize(
    "pool",
    [
        "loky.get_reusable_executor(1)",
        "ProcessPoolExecutor(1, get_context('fork'))",
        "ProcessPoolExecutor(1, get_context('spawn'))",
    ],
)
def test_a_study_may_have_a_process_pool(project, pool):
    file = project.study(
        "pooled.py",
        f"""
        from concurrent.futures import ProcessPoolExecutor
        from functools import cache
        from multiprocessing import get_context
        import loky
        def part(rng): return rng.normal()
        @cache
        def pool(): return {pool}
        @study.estimand
        def truth(): return pool().submit(part, np.random.default_rng(7)).result()
        @study.method
        def m(rng): return pool().submit(part, rng).result()
        """,
    )
    project.write("config.yaml", f"studies: {{s: {{python: {file.name}, reps: 60}}}}")
    project.twinsim("run", "results/s/summary.csv")
    table = pd.read_parquet(project / "results/s/replicates")
    assert table.estimate.nunique() == 60
    assert set(table.truth) == {np.random.default_rng(7).normal()}


def test_a_global_seed_in_setup_gives_the_numbers_of_a_script(project):
    file = project.study(
        "s.py",
        """
        import random
        @study.setup
        def setup():
            np.random.seed(42); random.seed(42)
            return {"x": np.random.normal() + random.random()}
        @study.method
        def m(x): return x
        """,
    )
    expected = np.random.RandomState(42).normal() + __import__("random").Random(42).random()
    assert value(twinsim.run(file, reps=2)) == expected


def test_the_top_level_of_an_r_file_is_the_global_environment(project):
    file = project.write(
        "s.R",
        """
        k <- 2
        assign("j", 3, envir = .GlobalEnv)
        setClass("Box", representation(x = "numeric"))
        m <- function() {
          stopifnot(identical(environment(m), globalenv()), "k" %in% ls(globalenv()))
          new("Box", x = get("k", envir = .GlobalEnv) * j)@x
        }
        """,
    )
    assert value(twinsim.run(file, reps=3, methods=["m"])) == 6


def test_one_functions_rngkind_reaches_no_other(project):
    code = """
        RNGkind(normal.kind = "Box-Muller")
        draw <- function() rnorm(3)
        plain <- function(data) list(estimate = mean(data), kind = RNGkind()[2] == "Box-Muller")
        """
    other = 'other <- function(data) { RNGkind("L\'Ecuyer-CMRG", "Ahrens"); rnorm(1) }'
    alone = twinsim.run(project.write("s.R", code), reps=600, cores=1).replicates
    both = twinsim.run(project.write("s.R", code + other), reps=600, cores=2).replicates
    assert list(both.estimate[:600]) == list(alone.estimate)
    assert both.kind[:600].all()
    assert both.estimate.is_unique


def test_what_r_prints_reaches_the_log_and_its_messages_are_counted(project):
    project.write(
        "s.R",
        """
        draw <- function() runif(1)
        zeta <- function(data) {
          cat("printed by R\\n")
          packageStartupMessage("a greeting")
          if (data < 0.5) message("boundary (singular) fit")
          if (data < 0.2) warning("no convergence")
          data
        }
        alpha <- function(data) data
        """,
    )
    project.write("config.yaml", "studies: {s: {r: s.R, reps: 100}}")
    project.twinsim("run", "results/s/summary.csv")
    log = "".join(path.read_text() for path in (project / "logs/simulate_r").iterdir())
    assert "printed by R" in log
    assert "singular" in log
    assert "\0" not in log
    u = pd.read_parquet(project / "results/s/replicates").estimate[:100]
    messages = project.table("s", "messages").set_index("problem")
    assert messages.occurrences.to_dict() == {"warned": sum(u < 0.2), "message": sum(u < 0.5)}
    assert messages.message["message"] == "boundary (singular) fit"
    assert list(project.table("s").method.unique()) == ["zeta", "alpha"]


def test_r_is_asked_what_its_file_defines(project):
    project.write("helper.R", "draw <- function() rnorm(5, 5)")
    r_file = project.write("s.R", 'eval(parse("helper.R"))\nm <- function(data) mean(data)')
    file = project.study(
        "s.py",
        """
        @study.data
        def draw(rng): return rng.normal(size=5)
        @study.method
        def m(data): return data.mean()
        """,
    )
    table = twinsim.run(file, reps=300, r=r_file, r_reps=300).crosscheck
    assert list(table.verdict[table.check == "independent"]) == ["differs"]


def test_a_top_level_that_makes_a_missing_file_is_not_raced(project):
    file = project.study(
        "s.py",
        """
        import pathlib, time
        PATH = pathlib.Path(__file__).with_name("made.txt")
        if not PATH.exists():
            with PATH.open("a") as out:
                out.write("1")
                out.flush()
                time.sleep(2)
                out.write("2")
        NUMBER = float(PATH.read_text())
        @study.method
        def m(): return NUMBER
        """,
    )
    assert value(twinsim.run(file, reps=10)) == 12


def test_a_top_levels_error_handling_holds_for_the_study_alone(project):
    code = "np.seterr(all='raise')\n@study.method\ndef m(): return np.exp(np.float64(-1e4))"
    before = np.geterr()
    with pytest.raises(CodeError, match="underflow"):
        twinsim.run(project.study("s.py", code), reps=10)
    assert np.geterr() == before


def test_a_frame_that_iterates_over_its_columns_as_polars_does(project):
    file = project.study(
        "s.py",
        """
        class Frame:
            columns = ["y"]
            def __init__(self, y): self._y = y
            def __iter__(self): return iter([self._y])
            def __getitem__(self, name): return {"y": self._y}[name]
        @study.data
        def draw(rng): return Frame(rng.normal(1, 1, 25))
        @study.method
        def each(data): return data["y"].mean()
        @study.method(vectorized=True)
        def block(data): return data["y"].mean(axis=1)
        """,
    )
    each, block = value(twinsim.run(file, reps=400))
    assert each == pytest.approx(block)
    assert each == pytest.approx(1, abs=0.05)
