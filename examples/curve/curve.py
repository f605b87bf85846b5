r"""Where does a kernel smoother miss a curve, and do its intervals allow for that?

The curve $\sin(2 \pi t)$ is observed with noise at $n$ uniform points, and estimated at 21 values
of $t$. Each of those is a target.
"""

import numpy as np

from twinsim import Study

study = Study("Smoothing a curve")
POINTS = np.linspace(0, 1, 21)


def by_point(values):
    """Name each value by its point. Figures then place it at that number."""
    return {f"t = {t:g}": value for t, value in zip(POINTS, values, strict=True)}


@study.data
def draw(rng, n, noise):
    t = rng.random(n)
    return {"t": t, "y": np.sin(2 * np.pi * t) + rng.normal(0, noise, n)}


@study.estimand
def truth():
    return by_point(np.sin(2 * np.pi * POINTS))


def smoothed(data, weights, noise):
    weights = weights / weights.sum(axis=1, keepdims=True)
    se = noise * np.linalg.norm(weights, axis=1)
    return {"estimate": by_point(weights @ data["y"]), "se": by_point(se)}


@study.method
def local_constant(data, bandwidth, noise):
    """The Nadaraya-Watson estimate, with a normal kernel."""
    distance = data["t"] - POINTS[:, None]
    return smoothed(data, np.exp(-((distance / bandwidth) ** 2) / 2), noise)


@study.method
def local_linear(data, bandwidth, noise):
    """A weighted straight line around each point, with the same kernel."""
    distance = data["t"] - POINTS[:, None]
    kernel = np.exp(-((distance / bandwidth) ** 2) / 2)
    first, second = ((kernel * distance**power).sum(axis=1, keepdims=True) for power in (1, 2))
    return smoothed(data, kernel * (second - distance * first), noise)
