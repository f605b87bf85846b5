"""A study's functions as the engine calls them, with their data, results and random numbers."""

from twinsim.engine.functions.base import Calls, Function, Values
from twinsim.engine.functions.batch import (
    Batch,
    Group,
    Listed,
    NotColumnsError,
    Problems,
    Stacked,
    as_factor,
)
from twinsim.engine.functions.python import PythonFunction
from twinsim.engine.functions.reshaping import Reshaper
from twinsim.engine.functions.returns import BY_TERM, Malformed, Named, Tree, Truths, names_in
from twinsim.engine.functions.seeding import SeedGuard
from twinsim.engine.functions.vectorized import from_python
from twinsim.engine.random.generators import Seeding, Site, seeded
from twinsim.engine.random.rng import BlockGenerator
from twinsim.engine.random.streams import Seed, Seeds, Stream
