"""Searches on curves that are known exactly, with no engine."""

import math

import numpy as np
import pytest
from scipy import special

from twinsim.config.solving import Solve
from twinsim.measures import Measure, proportion
from twinsim.solving.sawtooth import tooth_of
from twinsim.solving.search import Search


def power(n, d=0.5):
    return special.ndtr(abs(d) * math.sqrt(n / 2) - 1.96)


def searched(curve, between, goal, budget=5000, sd=None, rng=None, **keys):
    """A share if `sd` is None, and else a mean."""
    rng, sums = rng or np.random.default_rng(1), {}
    solve = {"for": "x", "between": between, "rejection" if sd is None else "mean": goal}
    search = Search(Solve.model_validate(solve | keys), budget)
    while counts := search.next_round():
        for x, count in counts.items():
            assert between[0] <= x <= between[1]
            total, done = sums.get(x, (0, 0))
            new = count - done
            if sd is None:
                total += rng.binomial(new, curve(x))
                search.measures[x] = proportion(total, count)
            else:
                total += rng.normal(new * curve(x), sd * new**0.5)
                search.measures[x] = Measure(total / count, sd / count**0.5, count)
            sums[x] = total, count
    assert search.counts.total() <= budget
    return search


N = 8 * (1.96 + special.ndtri(0.8)) ** 2


@pytest.mark.parametrize(
    ("curve", "between", "goal", "sd", "exact", "limit"),
    [
        (power, [20, 200], 0.8, None, N, 0.90),
        (power, [2, 100_000], 0.8, None, N, 0.90),
        (lambda n: 4 / n**0.5, [10, 300], 0.5, 0.1, 64, 0.362),
        (lambda x: -math.tanh(x), [-3.0, 5.0], -0.5, 0.5, math.atanh(0.5), 0.0094),
    ],
)
def test_intervals_cover_and_errors_are_near_the_limit_against_theory(
    curve, between, goal, sd, exact, limit
):
    """`limit` is the error if the slope were known, and every replicate were at the crossing."""
    rng = np.random.default_rng(1)
    searches = (searched(curve, between, goal, sd=sd, rng=rng, smooth=True) for _ in range(60))
    found = [search.answer()[:3] for search in searches]
    solution, lower, upper = np.array(found).T
    assert np.mean((lower <= exact) & (exact <= upper)) > 0.85
    assert np.mean(upper - lower) / 3.92 < 1.3 * limit
    assert np.sqrt(np.mean((solution - exact) ** 2)) < 1.5 * limit


@pytest.mark.parametrize(
    ("curve", "between", "exact"),
    [(lambda n: 3.92 / n**0.5, [10, 300], 7.84**2), (lambda x: math.exp(x) - 2, [-1, 3], 0.916291)],
)
def test_a_measure_with_no_noise_is_solved_exactly(curve, between, exact):
    answer = searched(curve, between, 0.5, sd=0).answer()
    assert answer.solution == pytest.approx(exact, rel=1e-5)


@pytest.mark.parametrize(("between", "end"), [([10, 40], 40), ([100, 200], 100)])
def test_a_goal_out_of_range_is_said_and_spares_the_budget(between, end):
    search = searched(power, between, 0.8, budget=20_000)
    answer = search.answer()
    assert np.isnan(answer[:3]).all()
    assert "is out of range" in answer.note and f"closest at `x` = {end}," in answer.note
    assert search.counts.total() < 5000


def test_a_curve_with_two_crossings_gives_the_first_and_says_so():
    answer = searched(lambda d: power(30, d), [-1.5, 1.5], 0.8).answer()
    assert answer.solution == pytest.approx(-0.7234, abs=0.025)
    assert "not monotone" in answer.note and "another" in answer.note


def test_a_peak_below_the_goal_is_no_solution():
    answer = searched(lambda x: 0.6 * math.exp(-x * x), [-3, 3], 0.8).answer()
    assert math.isnan(answer.solution)
    assert "out of range" in answer.note and "not monotone" in answer.note


def test_a_narrow_peak_between_the_values_first_scanned_is_found():
    answer = searched(lambda x: 0.9 * math.exp(-((x - 2.6) ** 2) * 2), [0.0, 10.0], 0.8).answer()
    assert answer.solution == pytest.approx(2.6 - math.sqrt(math.log(9 / 8) / 2), abs=0.05)


def test_a_jump_across_the_goal_is_bracketed():
    answer = searched(lambda x: 0.2 if x < 3.3 else 0.95, [0.0, 10.0], 0.8).answer()
    assert 3 < answer.lower < 3.3 <= answer.upper < 3.6 and "jumps" in answer.note


def test_allowing_for_steps_costs_a_smooth_curve_width_but_no_accuracy():
    rng, limit = np.random.default_rng(1), 0.90
    found = [searched(power, [20, 200], 0.8, rng=rng).answer() for _ in range(30)]
    solution, lower, upper = np.array([answer[:3] for answer in found]).T
    assert np.mean((lower <= N) & (np.ceil(N) <= upper)) > 0.9
    assert np.mean(upper - lower) / 3.92 < 2.5 * limit
    assert np.sqrt(np.mean((solution - N) ** 2)) < 1.5 * limit
    assert sum(bool(answer.note) for answer in found) <= 2


def in_clusters(size, effect):
    return lambda n: special.ndtr(effect * math.sqrt(n // size * size) - special.ndtri(0.95))


@pytest.mark.parametrize("size", [3, 10, 40])
def test_the_interval_holds_the_smallest_size_on_stairs_against_theory(size):
    rng, holds = np.random.default_rng(1), []
    for effect in np.linspace(0.2, 0.35, 20):
        curve = in_clusters(size, effect)
        smallest = next(n for n in range(400) if curve(n) >= 0.8)
        answer = searched(curve, [20, 400], 0.8, 10_000, rng=rng).answer()
        holds.append(answer.lower <= smallest <= answer.upper)
    assert np.mean(holds) >= 0.85


@pytest.mark.parametrize("keys", [{}, {"smooth": True}, {"whole": False}])
def test_a_plain_step_is_found_and_said(keys):
    answer = searched(in_clusters(25, 0.32), [20, 400], 0.8, 20_000, **keys).answer()
    assert 72 < answer.lower < 75 <= answer.upper < 78
    assert "jumps" in answer.note


@pytest.mark.parametrize(
    ("curve", "between", "step", "first"),
    [
        (in_clusters(10, 0.38), [15, 404], 10, 50),
        (power, [20, 200], 25, 75),
        (lambda d: power(30, d), [0, 2], 0.1, 0.8),
    ],
)
def test_step_tries_only_its_multiples_and_gives_the_first_past_the_goal(
    curve, between, step, first
):
    search = searched(curve, between, 0.8, step=step)
    assert all(x == round(round(x / step) * step, 9) for x in search.counts)
    assert all(type(x) is type(step) for x in search.counts)
    answer = search.answer()
    assert first - step <= answer.lower < answer.solution == answer.upper == first


def test_a_curve_that_levels_off_short_of_the_goal_gets_no_upper_limit():
    rng = np.random.default_rng(1)
    searches = (searched(lambda n: min(power(n), 0.78), [20, 200], 0.8, rng=rng) for _ in range(20))
    answers = [search.answer() for search in searches]
    assert all(math.isnan(answer.upper) and answer.note for answer in answers)


def test_a_step_exactly_at_the_goal_is_in_the_interval():
    answer = searched(lambda n: n // 10, [1, 100], 4, sd=0).answer()
    assert answer.lower <= 40 <= answer.upper


def test_a_flat_curve_seldom_gets_a_solution():
    rng = np.random.default_rng(1)
    answers = [searched(lambda n: 0.05, [10, 50], 0.05, rng=rng).answer() for _ in range(20)]
    assert sum(not answer.note for answer in answers) <= 1
    assert sum("no solution" in answer.note for answer in answers) >= 15


def test_values_with_no_result_are_passed_over():
    answer = searched(lambda n: 4 / n**0.5 if n > 15 else math.nan, [2, 300], 0.5, sd=0.1).answer()
    assert answer.solution == pytest.approx(64, abs=1.5)


def sign_test(rng, reps, n, p=0.67):
    """One-sided, at half the level."""
    return 2 * special.bdtrc(rng.binomial(n, p, reps) - 1, n, 0.5)


def sign_power(n, p=0.67):
    counts = np.arange(n + 1)
    return special.bdtrc(counts[2 * special.bdtrc(counts - 1, n, 0.5) > 0.05].max(), n, p)


def searched_by_p(p_values, between, rng, budget=5000, **keys):
    solve = Solve.model_validate({"for": "x", "between": between, "rejection": 0.8} | keys)
    search, kept = Search(solve, budget), {}
    while counts := search.next_round():
        for x, count in counts.items():
            old = kept.get(x, [])
            kept[x] = p = np.append(old, p_values(rng, count - len(old), x))
            search.measures[x] = proportion(int((p <= 0.05).sum()), count)
            search.teeth[x] = tooth_of("rejection", {"p_value": p}, 0.05, 0)
    return search.answer()


def test_each_saw_tooth_is_measured_against_theory():
    """The sign test's power less its teeth is smooth, to well within the share's own error."""
    rng, sizes = np.random.default_rng(1), np.arange(62, 80)
    teeth = [tooth_of("rejection", {"p_value": sign_test(rng, 1024, n)}, 0.05, 0) for n in sizes]
    exact = np.array([sign_power(n) for n in sizes])

    def roughness(y):
        return np.std(y - np.polyval(np.polyfit(sizes, y, 2), sizes))

    assert roughness(exact - [tooth.height for tooth in teeth]) < 0.3 * roughness(exact)
    mean_square = np.mean([tooth.mean_square for tooth in teeth])
    assert mean_square**0.5 == pytest.approx(roughness(exact), rel=0.25)
    assert tooth_of("rejection", {"p_value": rng.random(1000)}, 0.05, 0).mean_square == 0


def test_a_saw_toothed_power_is_solved_at_a_real_crossing_against_theory():
    rng = np.random.default_rng(1)
    for _ in range(5):
        answer = searched_by_p(sign_test, [20, 200], rng)
        below = math.floor(answer.solution)
        assert sign_power(below) - 0.02 < 0.8 < sign_power(below + 1) + 0.02
        assert answer.lower < 70 < 72 < answer.upper and "saw teeth" in answer.note


def test_an_effect_has_no_teeth_though_its_test_is_discrete():
    rng = np.random.default_rng(1)
    answer = searched_by_p(
        lambda rng, reps, p: sign_test(rng, reps, 30, p), [0.5, 0.95], rng, smooth=True
    )
    assert sign_power(30, answer.upper) - sign_power(30, answer.lower) < 0.03
    assert sign_power(30, answer.solution) == pytest.approx(0.8, abs=0.025)
    assert not answer.note


@pytest.mark.parametrize("measure", ["coverage", "rejection"])
def test_a_tooth_is_above_the_trend_when_a_step_has_just_counted(measure):
    lower = np.random.default_rng(1).binomial(20, 0.5, 1024) - 12.0
    heights = [
        tooth_of(measure, {"lower": x, "upper": x + 99, "truth": np.array(0)}, 0.05, 0).height
        for x in (lower, lower + 0.01)
    ]
    covered, missed = heights if measure == "coverage" else np.negative(heights)
    assert covered > 0.03 and missed < -0.03


def test_p_values_that_pile_up_under_alpha_are_counted_as_they_are():
    """A test that stops at its first significant look has such a pile, but no teeth."""
    z = np.random.default_rng(1).normal(1, 1, (1024, 5)).cumsum(axis=1) / np.sqrt(np.arange(1, 6))
    p = 2 * special.ndtr(-abs(z))
    last = np.where((p <= 0.05).any(axis=1), (p <= 0.05).argmax(axis=1), 4)
    tooth = tooth_of("rejection", {"p_value": p[np.arange(1024), last]}, 0.05, 0)
    assert (tooth.height, tooth.reps) == (0, 0)
