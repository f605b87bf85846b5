"""Normal draws by Marsaglia and Tsang's ziggurat, on whole arrays.

The area under the density is covered by layers of equal area. A draw picks a layer and a point
across it. All but 0.4% of points lie where the layer is wholly under the curve, and are done; the
rest are settled by exact rejection. NumPy does the same one draw at a time, which is slower.
"""

import math
from functools import cache

import numpy as np

LAYERS = 1024
TAIL = 4.038849846109505  # where the bottom layer ends, such that the top one closes at the mode


@cache
def edges() -> np.ndarray:
    """Each layer's width, then 0. The bottom one's is stretched to take the tail's area too."""
    height = math.exp(-(TAIL**2) / 2)
    area = TAIL * height + math.sqrt(math.pi / 2) * math.erfc(TAIL / math.sqrt(2))
    widths = [area / height, TAIL]
    while len(widths) < LAYERS:
        height += area / widths[-1]
        widths.append(math.sqrt(-2 * math.log(height)))
    return np.array([*widths, 0])


def standard_normal(rng: np.random.Generator, count: int) -> np.ndarray:
    widths = edges()
    # The low bits pick the layer. They lie beyond the 53 that a double keeps of the point.
    bits = rng.bit_generator.random_raw(count).view(np.int64)
    layer = bits & (LAYERS - 1)
    values = (widths * 2.0**-63).take(layer, mode="wrap")
    values *= bits
    outer = (np.abs(values, bits.view(float)) >= widths[1:].take(layer, mode="wrap")).nonzero()[0]
    values[outer] = _settled(rng, values[outer], layer[outer])
    return values


def _settled(rng: np.random.Generator, points: np.ndarray, layer: np.ndarray) -> np.ndarray:
    floor, ceiling, curve = np.exp(-np.square([edges()[layer], edges()[layer + 1], points]) / 2)
    under = floor + rng.random(len(points)) * (ceiling - floor) < curve
    # Starting again ends in a standard normal, so NumPy's may stand in for that.
    values = np.where(under, points, np.random.Generator.standard_normal(rng, len(points)))
    for i in (layer == 0).nonzero()[0]:
        values[i] = math.copysign(_beyond_tail(rng), points[i])
    return values


def _beyond_tail(rng: np.random.Generator) -> float:
    while True:
        excess = rng.standard_exponential() / TAIL
        if excess * excess < 2 * rng.standard_exponential():
            return TAIL + excess
