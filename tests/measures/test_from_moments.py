import numpy as np
import pytest
from scipy import stats

from twinsim.measures import complete_exact, measures, merge, tally


def measured(truth=None, reference=None, alpha=0.05, **outputs):
    columns = {key: np.array(value, float) for key, value in outputs.items()}
    if truth is not None:
        columns["truth"] = np.array(truth, float)
    if reference is not None:
        reference = {"estimate": np.array(reference, float), "truth": columns["truth"]}
    return measures(tally(columns, alpha, reference), alpha, columns)


def by_definition(x, se, other):
    half = stats.norm.ppf(0.975) * se
    return {
        "mean": x.mean(),
        "bias": x.mean() - 2,
        "relative_bias": x.mean() / 2 - 1,
        "variance": x.var(ddof=1),
        "empirical_se": x.std(ddof=1),
        "mse": np.mean((x - 2) ** 2),
        "rmse": np.mean((x - 2) ** 2) ** 0.5,
        "model_se": np.mean(se**2) ** 0.5,
        "model_se_error": np.mean(se**2) ** 0.5 / x.std(ddof=1) - 1,
        "coverage": np.mean(abs(x - 2) <= half),
        "width": 2 * half.mean(),
        "rejection": np.mean(abs(x) > half),
        "mse_difference": np.mean((x - 2) ** 2 - (other - 2) ** 2),
        "precision_gain": other.var() / x.var() - 1,
    }


@pytest.fixture(scope="module")
def skewed():
    rng = np.random.default_rng(3)
    x = rng.gamma(4, 0.6, 1500)
    return x, 0.5 + 0.3 * x * rng.random(1500), x + rng.normal(size=1500)


def test_values_against_their_definitions(skewed):
    x, se, other = skewed
    found = measured(2, other, estimate=x, se=se)
    for name, value in by_definition(*skewed).items():
        assert found[name].value == pytest.approx(value, rel=1e-11), name
    covered = abs(x - x.mean()) <= stats.norm.ppf(0.975) * se
    assert found["bias_eliminated_coverage"].value == pytest.approx(covered.mean())


def test_standard_errors_against_the_jackknife(skewed):
    x, se, other = skewed
    found = measured(2, other, estimate=x, se=se)
    left_out = [by_definition(*(np.delete(a, i) for a in skewed)) for i in range(len(x))]
    for name in left_out[0]:
        jackknife = np.std([each[name] for each in left_out]) * (len(x) - 1) ** 0.5
        assert found[name].mcse == pytest.approx(jackknife, rel=0.01), name


def test_the_error_of_a_mean_has_bessels_correction():
    assert measured(estimate=[1, 2, 6])["mean"].mcse == pytest.approx(stats.sem([1, 2, 6]))


def test_the_error_of_a_proportion_against_theory():
    assert measured(p_value=[0, 1, 1, 1])["rejection"].mcse == pytest.approx((3 / 64) ** 0.5)


def test_the_error_of_a_fair_coins_variance_against_theory():
    n, fourth_moment, variance = 100, 1 / 16, 1 / 4
    exact = (fourth_moment - variance**2 * (n - 3) / (n - 1)) / n
    assert measured(estimate=[0, 1] * 50)["variance"].mcse == pytest.approx(exact**0.5, rel=0.02)


def test_bounds_are_inclusive_and_come_before_se():
    found = measured(1, estimate=[9, 9, 9], se=[0.1] * 3, lower=[1, 0, 2], upper=[2, 1, 3])
    assert found["coverage"].value == pytest.approx(2 / 3)
    assert found["width"].value == 1


def test_an_interval_from_se_uses_t_where_there_is_a_df():
    found = measured(0, alpha=0.1, estimate=[0, 0], se=[1, 1], df=[3, np.nan])
    assert found["width"].value == pytest.approx(stats.t.ppf(0.95, 3) + stats.norm.ppf(0.95))


def test_a_p_value_equal_to_alpha_rejects():
    assert measured(p_value=[0.05, 0.051, np.nan])["rejection"][:3:2] == (0.5, 2)


@pytest.mark.parametrize("p_value", [0.0, 1.0])
def test_a_proportion_of_0_or_1_is_not_known_exactly(p_value):
    rejection = measured(p_value=[p_value] * 200)["rejection"]
    exact_bound = stats.binomtest(0, 200).proportion_ci().high
    assert 1.96 * rejection.mcse == pytest.approx(exact_bound)
    assert "not yet seen" in rejection.note


def test_an_indicator_of_the_methods_own_that_never_fired_is_not_known_exactly():
    assert measured(estimate=np.arange(50), hit=np.zeros(50))["hit"].mcse > 0


def test_paired_measures_use_the_replicates_that_both_methods_have():
    found = measured(0, [1, 1, np.nan, 3], estimate=[2, np.nan, 5, 4])
    assert found["mse_difference"].value == pytest.approx((3 + 7) / 2)
    assert "from 2 of 3" in found["mse_difference"].note


def test_a_dominant_replicate_gets_a_note(skewed):
    x = skewed[0]
    assert "dominates" not in measured(2, estimate=x)["mse"].note
    assert "dominates" in measured(2, estimate=[*x, 40])["mse"].note


@pytest.mark.parametrize(
    ("estimate", "truth", "name", "reason"),
    [
        ([1, 2], 0, "relative_bias", "true value is zero"),
        ([1], 1, "mean", "too few"),
        ([np.nan, np.nan], 1, "mse", "too few"),
        ([1, np.inf, 2], 1, "mse", "infinite"),
    ],
)
def test_a_measure_without_an_error_says_why(estimate, truth, name, reason):
    measure = measured(truth, estimate=estimate)[name]
    assert np.isnan(measure.mcse)
    assert reason in measure.note


def test_an_infinite_estimate_stays_infinite_through_merging():
    parts = [tally({"estimate": np.array(x)}, 0.05) for x in ([1.0, 2], [np.inf, 1], [3.0, 4])]
    assert measures(merge(merge(*parts[:2]), parts[2]), 0.05)["mean"].value == np.inf


def test_a_truth_that_varies_between_replicates():
    found = measured([1, 2, 4], estimate=[2, 2, 2])
    assert found["bias"].value == pytest.approx(-1 / 3)
    assert found["relative_bias"].value == pytest.approx(0.5 / 3)
    assert found["mse"].value == pytest.approx(5 / 3)


def test_exact_values_that_follow_from_others():
    expected = {"mean": 5, "bias": 3, "relative_bias": 1.5, "variance": 16, "empirical_se": 4}
    expected |= {"mse": 25, "rmse": 5}
    assert complete_exact({"mean": 5, "empirical_se": 4}, 2) == expected
    assert complete_exact({"bias": 3, "rmse": 5}, 2) == expected
    assert complete_exact({"mse": 4}, None) == {"mse": 4, "rmse": 2}
