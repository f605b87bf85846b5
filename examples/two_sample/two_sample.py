"""Which two-sample tests keep their size when spreads and group sizes differ, and at what power?

Both groups are normal. The second is shifted by `shift`, and has the standard deviation `sd2`.
"""

from scipy import stats

from twinsim import Study

study = Study("Size and power of two-sample tests")


@study.data(vectorized=True)
def draw(rng, reps, n1, n2, sd2, shift):
    return {"x": rng.normal(0, 1, (reps, n1)), "y": rng.normal(shift, sd2, (reps, n2))}


def t_test(data, **options):
    return {"p_value": stats.ttest_ind(data["x"], data["y"], axis=1, **options).pvalue}


@study.method(vectorized=True)
def student(data):
    """The t test with a pooled variance."""
    return t_test(data)


@study.method(vectorized=True)
def welch(data):
    """The t test with separate variances."""
    return t_test(data, equal_var=False)


@study.method(vectorized=True)
def yuen(data, trim):
    """Welch's test on trimmed means."""
    return t_test(data, equal_var=False, trim=trim)


@study.exact
def exact(method, n1, n2, sd2, shift):
    if method != "student" or sd2 != 1:
        return None
    df = n1 + n2 - 2
    critical = stats.f.isf(0.05, 1, df)
    return {"rejection": 1 - stats.ncf.cdf(critical, 1, df, shift**2 / (1 / n1 + 1 / n2))}
