"""The Python port, ready to be called on a seed."""

import copy
import inspect
import sys
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from types import FunctionType
from typing import Any

import numpy as np

from twinsim.ports.arguments.data import Formula, same
from twinsim.ports.limits import in_python
from twinsim.ports.pair.pairing import CallSite, Supplier
from twinsim.ports.pair.replaying import STATE, ReplayedCall
from twinsim.ports.run import inspection
from twinsim.ports.run.signature import Binding
from twinsim.ports.run.stand_ins import watching_generators
from twinsim.ports.seeds import later_seeds
from twinsim.ports.values.trees import Tree, tree

_UNCHANGING = str | int | float | None


@dataclass
class Usage:
    """How one call of the port came by its random numbers, and what else it did."""

    sites: dict[int, CallSite] = field(default_factory=dict)
    unpaired: set[str] = field(default_factory=set)  # methods with no counterpart in R
    sources: set[str] = field(default_factory=set)  # generators that were not replayed
    seeded: bool = False  # A seed of its own was replaced.
    changed: tuple[str, ...] = ()  # the arguments that it changed in place

    @property
    def asked(self) -> int:
        return sum(site.asked for site in self.sites.values())

    @property
    def found(self) -> int:
        return sum(site.found for site in self.sites.values())

    @property
    def coupled(self) -> int:
        """Draws that are R's, or that follow R's through their quantiles."""
        return sum(site.found + site.mapped for site in self.sites.values())

    @property
    def requests(self) -> int:
        return sum(site.requests for site in self.sites.values())

    @property
    def all_recorded(self) -> bool:
        return self.asked == self.found and not self.unpaired and not self.sources


@dataclass(frozen=True)
class Port:
    """A Python function. What it prints and its warnings are dropped, as R's are.

    `args` go by the names that the check was given. Those in `own_args` are for Python alone.
    """

    function: Callable[..., Any]
    where: str
    binding: Binding
    args: Mapping[str, Any]
    time_limit: float | None
    own_args: Mapping[str, Any] = field(default_factory=dict)
    sites: dict[Any, int] = field(default_factory=dict)  # the numbers of its call sites

    @cached_property
    def functions(self) -> list[FunctionType]:
        given = (x for x in self.own_args.values() if callable(x))
        return [x for each in (self.function, *given) for x in inspection.reached_functions(each)]

    @cached_property
    def words(self) -> frozenset[str]:
        return inspection.words_of(self.functions)

    @cached_property
    def _spaces(self) -> list[dict[str, Any]]:
        owner = getattr(self.function, "__self__", self.function)
        return inspection.namespaces(self.functions, owner)

    @property
    def asks_r(self) -> bool:
        """Whether it has an RGenerator, and so can make the very numbers of R's seed."""
        held = (value for space in self._spaces for value in space.values())
        is_held = any(type(value).__name__ == "RGenerator" for value in held)
        return is_held or "RGenerator" in self.words

    def with_args(self, args: Mapping[str, Any]) -> "Port":
        port = replace(self, args=args)
        # What was found out about its code still holds, and is slow to find.
        known = ("functions", "words", "_spaces")
        vars(port).update({name: vars(self)[name] for name in known if name in vars(self)})
        return port

    def takes(self, name: str) -> bool:
        """Return whether its signature names an argument that it is not given yet."""
        try:
            parameter = inspect.signature(self.function).parameters.get(name)
        except (TypeError, ValueError):
            return False
        is_taken = name in (*self.binding.names.values(), self.binding.generator)
        return not is_taken and parameter is not None and parameter.default is not parameter.empty

    def with_further(self, names: Mapping[str, str]) -> "Port":
        """Return the port with further arguments, given as the check's names and its own."""
        return replace(self, binding=replace(self.binding, names={**self.binding.names, **names}))

    def without_generator(self) -> "Port":
        """Return the port with the argument that was taken for a generator left at its default."""
        positional = tuple(
            name for name in self.binding.positional if name != self.binding.generator
        )
        binding = replace(
            self.binding, positional=positional, generator=None, generator_is_optional=False
        )
        return replace(self, binding=binding)

    def with_default(self, name: str, value: Any) -> "Port":
        binding = replace(self.binding, names={**self.binding.names, name: name})
        return replace(self, binding=binding, own_args={**self.own_args, name: value})

    def defaults(self) -> dict[str, Any]:
        """The constant defaults of the arguments that it is not given."""
        try:
            parameters = inspect.signature(self.function).parameters.values()
        except (TypeError, ValueError):
            return {}
        unset = (x for x in parameters if x.name not in self.binding.names.values())
        return {x.name: x.default for x in unset if isinstance(x.default, float | int | str)}

    def run(self, seed: int, supplier: Supplier | None = None, turn: int = 0) -> tuple[Tree, Usage]:
        """Call it on R's draws, or with no supplier on a plain generator.

        Arguments that are seeds move on by `turn`, in case it draws in a way that cannot be seen.
        """
        sequence = np.random.SeedSequence(seed)
        replay = ReplayedCall(supplier, self.sites, sys._getframe()) if supplier else None
        replaying = replay.generator if replay else None
        rng = (replaying or np.random.default_rng)(sequence)
        with watching_generators(self._spaces, self.words, seed, replaying) as use:
            value, changed = self._call(rng, seed, turn)
        drew = bool(use.sources or (supplier and supplier.sites))
        seeded = use.seeded and drew and not self.binding.seed
        usage = Usage(sources=use.sources, seeded=seeded, changed=changed)
        if supplier and replay:
            usage.sites = supplier.sites
            usage.unpaired = replay.unpaired() | ({STATE} if use.repeated else set())
        elif rng.bit_generator.state != np.random.PCG64(seed).state or sequence.n_children_spawned:
            usage.unpaired = {"rng"}
        return value, usage

    def run_as_seeded(self, turn: int) -> tuple[Tree, Usage]:
        """With its own seeds and generators left alone."""
        value, changed = self._call(np.random.default_rng(turn), turn, turn)
        return value, Usage(changed=changed)

    def _call(self, rng: np.random.Generator, seed: int, turn: int) -> tuple[Tree, tuple[str, ...]]:
        given = {**self.args, **later_seeds(self.args, turn), **self.own_args}
        # A port may change its arguments in place, which R never does.
        data = {k: x for k, x in given.items() if not (isinstance(x, _UNCHANGING) or callable(x))}
        copies = copy.deepcopy(data)
        keywords = {
            self.binding.names[name]: str(value) if isinstance(value, Formula) else value
            for name, value in (given | copies).items()
            if name in self.binding.names
        }
        made = (self.binding.generator, rng), (self.binding.seed, seed)
        keywords |= {name: value for name, value in made if name}
        positional = [keywords.pop(name) for name in self.binding.positional]
        with in_python(self.where, self.time_limit):
            value = self.function(*positional, **keywords)
            value = list(value) if isinstance(value, Iterator) else value
        return tree(value), tuple(name for name in data if not same(data[name], copies[name]))
