"""Which random numbers each replicate gets.

Replicates are cut into blocks, and each function has its own stream in each block. The cuts depend
on the size of a scenario's data alone, so cores, shards, `reps`, other scenarios and other methods
change no replicate. Blocks start small and grow, so that a short or slow run wastes little and can
still be shared between cores.
"""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from hashlib import blake2b, shake_256
from typing import Any, NamedTuple

import numpy as np
from numpy.random.bit_generator import ISpawnableSeedSequence

_BLOCK_BYTES = 1 << 22
LARGEST_BLOCK = 32768


@dataclass(frozen=True)
class Blocks:
    """A cut of the replicates into blocks whose sizes are powers of two."""

    smallest: int
    largest: int
    halvings: int = 0  # a block is at most 1 / 2**halvings of all that come before it

    def around(self, replicate: int) -> range:
        """Return the block that has this replicate."""
        grown = 1 << max(replicate.bit_length() - 1 - self.halvings, 0)
        size = min(max(grown, self.smallest), self.largest)
        start = replicate - replicate % size
        return range(start, start + size)

    def covering(self, start: int, stop: int) -> Iterator[range]:
        """Yield the whole blocks that have the replicates from `start` up to `stop`."""
        while start < stop:
            block = self.around(start)
            yield block
            start = block.stop


def largest_block(bytes_per_replicate: int) -> int:
    """Return the most replicates whose data stay in the processor's cache together."""
    fit = max(_BLOCK_BYTES // max(bytes_per_replicate, 1), 1)
    return min(1 << (fit.bit_length() - 1), LARGEST_BLOCK)


def vector_blocks(largest: int) -> Blocks:
    """Return the blocks of a vectorized function, which always processes a whole one."""
    return Blocks(256, largest)


def loop_blocks(largest: int) -> Blocks:
    """Return the blocks of a function that takes one replicate at a time."""
    return Blocks(1, min(largest, 256), halvings=2)


class Stream:
    """The seeds of one function in one scenario."""

    def __init__(self, *owner: Any) -> None:
        self._key = blake2b(json.dumps(owner).encode()).digest()

    def seed(self, block_start: int) -> "Seed":
        return Seed(blake2b(self._key + block_start.to_bytes(8, "little")).digest())


class Seed(ISpawnableSeedSequence):
    """A seed that is a hash. That is well mixed already, which spares NumPy's slow SeedSequence."""

    def __init__(self, digest: bytes) -> None:
        self.digest = digest
        self._children: np.random.SeedSequence | None = None

    def generate_state(self, n_words: int, dtype: Any = np.uint32) -> Any:
        size = n_words * np.dtype(dtype).itemsize
        data = self.digest if size <= len(self.digest) else shake_256(self.digest).digest(size)
        return np.frombuffer(data, dtype, n_words)

    def spawn(self, n_children: int) -> Any:
        if self._children is None:
            self._children = np.random.SeedSequence(int.from_bytes(self.digest))
        return self._children.spawn(n_children)

    def integer(self) -> int:
        """Return a number that R's set.seed() takes."""
        return int.from_bytes(self.digest[:4]) >> 1

    def child(self, *name: Any) -> "Seed":
        return Seed(blake2b(self.digest + repr(name).encode()).digest())


class Seeds(NamedTuple):
    """The replicates that a function is to be called on, in blocks that each start from a seed."""

    where: str  # for messages: the scenario, and the tuning
    blocks: list[tuple[Sequence[int], Seed]]

    @property
    def first_seed(self) -> Seed:
        return self.blocks[0][1]

    @property
    def replicates(self) -> list[int]:
        return [replicate for block, _ in self.blocks for replicate in block]
