"""The solver's coverage and accuracy against exact answers.

    python validation/solver.py [--runs 500] [--api] [--smooth] [CASE ...]

It takes about ten minutes. Searches get their replicates directly, unless `--api` sends each run
through `twinsim.run`, which takes ten times as long. Each run of this script has new seeds.
"""

import argparse
import math
import secrets
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from scipy import optimize, special, stats

import twinsim
from twinsim.config.solving import Solve
from twinsim.measures import Columns, measures, tally
from twinsim.solving.sawtooth import tooth_of
from twinsim.solving.search import Search

BUDGET = 13_500
Method = Callable[[np.random.Generator, int, Any], Columns]


class Case(NamedTuple):
    method: Method
    exact: Callable[[Any], float]
    between: list[float]
    goal: dict[str, float]
    is_stepped: bool = False  # If so, the answer is the smallest size that reaches the goal.


def t_test(effect: float | None = None) -> tuple[Method, Callable[[float], float]]:
    """Over the size of each group or, with no `effect`, over the effect for groups of 30."""

    def method(rng: np.random.Generator, reps: int, x: float) -> Columns:
        n, d = (x, effect) if effect else (30, x)
        df = 2 * n - 2
        t = rng.normal(d * np.sqrt(n / 2), 1, reps) / np.sqrt(rng.chisquare(df, reps) / df)
        return {"p_value": 2 * special.stdtr(df, -abs(t))}

    def power(x: float) -> float:
        n, d = (x, effect) if effect else (30, x)
        return 1 - special.ncfdtr(1, 2 * n - 2, d * d * n / 2, special.fdtri(1, 2 * n - 2, 0.95))

    return method, power


def proportions(
    first: float, second: float, yates: bool = False
) -> tuple[Method, Callable[[float], float]]:
    """R's prop.test. Its power is summed over all tables, and is linear between whole sizes."""

    def p_value(x: np.ndarray, y: np.ndarray, n: int) -> np.ndarray:
        variance = np.maximum((x + y) * (1 - (x + y) / (2 * n)), 0.1)
        return 2 * special.ndtr(-np.maximum(abs(x - y) - yates, 0) / np.sqrt(variance))

    def method(rng: np.random.Generator, reps: int, x: int) -> Columns:
        return {"p_value": p_value(rng.binomial(x, first, reps), rng.binomial(x, second, reps), x)}

    def power(n: int) -> float:
        k = np.arange(n + 1)
        rejects = p_value(k[:, None], k, n) <= 0.05
        return stats.binom.pmf(k, n, first) @ rejects @ stats.binom.pmf(k, n, second)

    return method, lambda x: np.interp(x % 1, [0, 1], [power(int(x)), power(int(x) + 1)])


def t_interval(rng: np.random.Generator, reps: int, x: int) -> Columns:
    half = special.stdtrit(x - 1, 0.975) * np.sqrt(rng.chisquare(x - 1, reps) / (x - 1) / x)
    return {"lower": -half, "upper": half}


def width(n: float) -> float:
    return 2 * special.stdtrit(n - 1, 0.975) * stats.chi.mean(n - 1) / np.sqrt(n * (n - 1))


def clusters(
    size: int, effect: float, rounding: Callable[[float], int] = math.floor
) -> tuple[Method, Callable[[float], float]]:
    """A one-sided z test on as many whole clusters as the total size allows."""

    def shift(x: float) -> float:
        return effect * math.sqrt(rounding(x / size) * size)

    def method(rng: np.random.Generator, reps: int, x: float) -> Columns:
        return {"p_value": special.ndtr(-rng.normal(shift(x), 1, reps))}

    return method, lambda x: special.ndtr(shift(x) - special.ndtri(0.95))


def random_clusters(size: int, about: int) -> Callable[[], Case]:
    """Each run has another effect, so that the goal falls anywhere between two steps."""

    def case() -> Case:
        crossing = about + np.random.default_rng().uniform(0, size)
        effect = (special.ndtri(0.95) + special.ndtri(0.8)) / math.sqrt(crossing)
        return Case(*clusters(size, effect), [20, 4 * about], POWER, is_stepped=True)

    return case


POWER = {"rejection": 0.8}
CASES = {
    "t_test": Case(*t_test(0.5), [20, 200], POWER),
    "effect": Case(*t_test(), [0.0, 2.0], POWER),
    "width": Case(t_interval, width, [10, 300], {"width": 0.5}),
    "proportions_10_20": Case(*proportions(0.1, 0.2), [50, 400], POWER),
    "proportions_30_50": Case(*proportions(0.3, 0.5), [20, 300], POWER),
    "proportions_40_60": Case(*proportions(0.4, 0.6), [20, 300], POWER),
    "yates_30_50": Case(*proportions(0.3, 0.5, yates=True), [20, 300], POWER),
    "clusters_10": Case(*clusters(10, 0.38), [20, 400], POWER, is_stepped=True),
    "clusters_20_barely": Case(*clusters(20, 0.25), [20, 400], POWER, is_stepped=True),
    "clusters_7_rounded_up": Case(*clusters(7, 0.21, math.ceil), [20, 400], POWER, is_stepped=True),
}
VARYING = {
    f"any_clusters_{size}_near_{about}": random_clusters(size, about)
    for size, about in ((2, 60), (6, 60), (12, 200), (30, 200), (150, 600))
}


def directly(case: Case, solve: dict[str, Any]) -> list[float]:
    search, rng = Search(Solve.model_validate(solve), BUDGET), np.random.default_rng()
    kept, measure = dict[float, Columns](), search.solve.measure
    while counts := search.next_round():
        for x, count in counts.items():
            old = kept.get(x, {})
            new = case.method(rng, count - len(next(iter(old.values()), ())), x)
            kept[x] = {key: np.append(old.get(key, []), column) for key, column in new.items()}
            search.measures[x] = measures(tally(kept[x], 0.05), 0.05)[measure]
            search.teeth[x] = tooth_of(measure, kept[x], 0.05, 0)
    return list(search.answer()[:3])


def through_api(case: Case, solve: dict[str, Any]) -> list[float]:
    study, simulate = twinsim.Study(), case.method

    @study.method(vectorized=True)
    def method(rng: np.random.Generator, reps: int, x: float) -> Columns:
        return simulate(rng, reps, x)

    solved = twinsim.run(study, reps=BUDGET, solve=solve, seed=secrets.randbits(32), cores=1).solved
    return solved.loc[0, ["solution", "lower", "upper"]].tolist()


def exact_answer(case: Case) -> float:
    [goal], (low, high) = case.goal.values(), case.between
    if case.is_stepped:
        return next(x for x in range(int(low), int(high)) if case.exact(x) >= goal)
    return optimize.brentq(lambda x: case.exact(x) - goal, low, high)


def calibrate(name: str, runs: int, api: bool, smooth: bool) -> None:
    cases = [VARYING[name]() for _ in range(runs)] if name in VARYING else [CASES[name]] * runs
    solve = {"for": "x", "between": cases[0].between, "smooth": smooth} | cases[0].goal
    exact = np.array([exact_answer(case) for case in (cases if name in VARYING else cases[:1])])
    found = [(through_api if api else directly)(case, solve) for case in cases]
    solution, lower, upper = np.array(found).T
    solution = np.ceil(solution) if cases[0].is_stepped else solution
    covers, error = np.mean((lower <= exact) & (exact <= upper)), np.mean((solution - exact) ** 2)
    cells = [f"{exact.mean():.4g}", f"{covers:.1%}", f"{np.sqrt(error):.3g}"]
    print(f"| {name} | {' | '.join(cells)} | {np.mean(upper - lower):.3g} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, epilog=f"Cases: {', '.join([*CASES, *VARYING])}"
    )
    parser.add_argument("case", nargs="*", default=[*CASES, *VARYING])
    parser.add_argument("--runs", type=int, default=500)
    parser.add_argument("--api", action="store_true")
    parser.add_argument("--smooth", action="store_true", help="solve with `smooth: true`")
    arguments = parser.parse_args()
    print("| case | exact | covered | root mean square error | width |\n" + "| --- " * 5 + "|")
    for name in arguments.case:
        calibrate(name, arguments.runs, arguments.api, arguments.smooth)


if __name__ == "__main__":
    main()
