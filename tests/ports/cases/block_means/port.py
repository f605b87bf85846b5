import numpy as np


def block_means(x, size):
    return np.mean(x.reshape(size, -1, order="F"), axis=0)
