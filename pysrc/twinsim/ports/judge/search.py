"""Finding the pairing of draws under which the port comes closest to its original."""

import itertools
import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from twinsim.ports.judge.disagreements import pooled
from twinsim.ports.judge.trials import Trial, Trials
from twinsim.ports.original.draws import AS_UNIFORM, DrawLog, Draws
from twinsim.ports.pair.pairing import REST, CallSite, FamilyPairing, Pairing, Transpose
from twinsim.ports.pair.quantiles import MAPPABLE
from twinsim.ports.pair.replaying import MULTIVARIATE
from twinsim.ports.pair.roots import ROOTS

_FINALISTS = 8


def best_pairing(trials: Trials, pilots: Sequence[int]) -> tuple[Pairing, list[Trial]]:
    """The first pairing that agrees on all pilot calls, or else the closest; and its trials."""
    pairing, runs = _search(trials, pilots, frozenset())
    draw_log, sites = trials.draw_log(pilots[0]), runs[0].usage.sites.values()
    mapped = set()
    for family in {site.law.family for site in sites if site.found < site.asked} & MAPPABLE:
        used = sum(site.found for site in sites if site.law.family == family)
        if used < sum(draws.values.size for draws in draw_log.family(family)):
            mapped.add(family)  # R has draws to spare, so they must be of other shapes.
    if not mapped or all(run.proves for run in runs):
        return pairing, runs
    other = _search(trials, pilots, frozenset(mapped))
    return other if _closeness(other[1]) > _closeness(runs) - 0.1 else (pairing, runs)


def _search(
    trials: Trials, pilots: Sequence[int], mapped: frozenset[str]
) -> tuple[Pairing, list[Trial]]:
    draw_log, *_ = map(trials.draw_log, pilots)
    sites = trials.run(pilots[0], Pairing()).usage.sites
    asked = {site.law.family for site in sites.values()}
    inverted = frozenset(AS_UNIFORM.keys() - asked if "uniform" in asked else ())
    options = _options(draw_log, sites, inverted, _lengths(trials))
    effort = draw_log.size + 300 * sum(site.requests for site in sites.values())
    limit = int(np.clip((2e6 if mapped else 2e7) / (effort + 1), 16, 150))
    scores: dict[tuple[int, ...], float] = {}

    def pairing(choice: tuple[int, ...]) -> Pairing:
        chosen = {name: options[name][at][1] for name, at in zip(options, choice, strict=True)}
        return Pairing(chosen, inverted, mapped)

    def choices() -> Iterator[tuple[int, ...]]:
        costs = [[cost for cost, _ in found] for found in options.values()]
        yield from _cheapest(costs, limit)
        # Too many to try them all: improve the best so far, one family at a time.
        for family, found in enumerate(costs):
            best = max(scores, key=scores.__getitem__)
            for at in range(min(len(found), limit // len(costs))):
                yield (*best[:family], at, *best[family + 1 :])

    for choice in (choice for choice in choices() if choice not in scores):
        runs: list[Trial] = []
        for index in pilots:
            runs.append(trials.run(index, pairing(choice)))
            if not runs[-1].proves:
                break
        else:
            return pairing(choice), runs
        scores[choice] = _closeness(runs[:1])
    finalists = map(pairing, sorted(scores, key=lambda choice: -scores[choice])[:_FINALISTS])
    results = ((each, [trials.run(index, each) for index in pilots]) for each in finalists)
    return max(results, key=lambda result: _closeness(result[1]))


def _cheapest(costs: list[list[int]], limit: int) -> list[tuple[int, ...]]:
    """Combinations of one option per family, the plainest first."""
    found: list[tuple[int, tuple[int, ...]]] = [(0, ())]
    for family in costs:
        longer = ((total + x, (*rest, at)) for total, rest in found for at, x in enumerate(family))
        found = sorted(longer)[:limit]
    return [choice for _, choice in found]


def _lengths(trials: Trials) -> set[int]:
    """Numbers that the routine may use as the sides of a matrix."""
    lengths: set[int] = set()
    for value in trials.port.args.values():
        lengths |= {value} if isinstance(value, int) else set(getattr(value, "shape", ()))
    return lengths


def _options(
    draw_log: DrawLog, sites: dict[int, CallSite], inverted: frozenset[str], lengths: set[int]
) -> dict[str, list[tuple[int, FamilyPairing]]]:
    """For each family that both sides draw: its pairings, each with a cost for being unusual."""
    options = {}
    for family in dict.fromkeys(site.law.family for site in sites.values()):
        draws = draw_log.family(family, inverted)
        ours = {at: site for at, site in sites.items() if site.law.family == family and site.asked}
        if draws and ours:
            theirs = _r_sites(draws)
            found = (
                (cost + more, filled)
                for cost, grouping in _groupings(theirs, ours)
                for more, filled in _fills(grouping, theirs, ours, lengths)
            )
            if any(site.method == MULTIVARIATE for site in ours.values()):
                found = (
                    (cost + at // 2, replace(way, root=root))
                    for cost, way in found
                    for at, root in enumerate(ROOTS)
                )
            options[family] = sorted(found, key=lambda option: option[0])[:150]
    return options


def _r_sites(draws: list[Draws]) -> dict[int, list[int]]:
    """The size of each call by site, with the sites in order of their first call."""
    calls = (zip(x.order.tolist(), x.sites.tolist(), x.sizes.tolist(), strict=True) for x in draws)
    sites: dict[int, list[int]] = {}
    for _, site, size in sorted(itertools.chain(*calls)):
        if size:
            sites.setdefault(site, []).append(size)
    return sites


def _groupings(
    theirs: dict[int, list[int]], ours: dict[int, CallSite]
) -> Iterator[tuple[int, FamilyPairing]]:
    """In call order; site by site; and every other way in which the counts of draws agree."""
    yield 0, FamilyPairing()
    if len(theirs) < 2 or len(ours) < 2:
        return
    counts = [sum(sizes) for sizes in theirs.values()], [site.asked for site in ours.values()]
    few, many = sorted(counts, key=len)
    in_order = tuple(min(at, len(few) - 1) for at in range(len(many)))
    ways = itertools.product(range(len(few)), repeat=len(many)) if len(many) <= 5 else ()
    others = [way for way in ways if way != in_order and len(set(way)) == len(few)]
    costs = {way: 1 if np.bincount(way, many).tolist() == few else 4 for way in others}
    # A port may draw more or less than R, but among many sites that leaves too many ways.
    costs = {in_order: 0} | {way: x for way, x in costs.items() if x == 1 or len(many) <= 3}
    for way, cost in costs.items():
        each = tuple(range(len(few)))
        r_pools, python_pools = (each, way) if few is counts[0] else (way, each)
        pools = dict(zip(theirs, r_pools, strict=True)), dict(zip(ours, python_pools, strict=True))
        yield cost, FamilyPairing(*pools)


def _fills(
    base: FamilyPairing, theirs: dict[int, list[int]], ours: dict[int, CallSite], lengths: set[int]
) -> Iterator[tuple[int, FamilyPairing]]:
    """By rows; by columns; and with one or two sites or pools filled in another order."""
    yield 0, base
    orders = {at: _axis_orders(site.shape) for at, site in ours.items()}
    by_columns = {at: found[0] for at, found in orders.items() if found}
    if len(by_columns) > 1:
        yield 1, replace(base, axes=by_columns)
    changes = [
        (1 + (place > 0), FamilyPairing(axes={at: axes}))
        for at, found in orders.items()
        for place, axes in enumerate(found)
    ]
    for pool in dict.fromkeys(base.python_pools.get(at, REST) for at in ours):
        sites = [site for at, site in ours.items() if base.python_pools.get(at, REST) == pool]
        sizes = {x[0] for at, x in theirs.items() if base.r_pools.get(at, REST) == pool}
        turns = _transposes(sites, sizes, lengths)
        changes += [(2, FamilyPairing(transposes={pool: turn})) for turn in turns]
    changes = changes[:40]
    for cost, one in changes:
        yield cost, replace(base, axes=one.axes, transposes=one.transposes)
    for (cost, one), (more, two) in itertools.combinations(changes, 2):
        axes, turned = {**one.axes, **two.axes}, {**one.transposes, **two.transposes}
        if len(axes) + len(turned) == 2 and (turned or axes != by_columns):
            yield cost + more, replace(base, axes=axes, transposes=turned)


def _axis_orders(shape: tuple[int, ...]) -> list[tuple[int, ...]]:
    """The ways to fill an array other than by rows; by columns comes first."""
    if sum(length > 1 for length in shape) < 2:
        return []
    reverse = tuple(reversed(range(len(shape))))
    others = list(itertools.permutations(range(len(shape))))[1:-1] if len(shape) < 5 else []
    return [reverse, *others]


def _transposes(sites: list[CallSite], r_sizes: set[int], lengths: set[int]) -> list[Transpose]:
    """For a port that swaps R's loops, or that draws one flat vector and reshapes it."""
    total, requests = sum(x.asked for x in sites), sum(x.requests for x in sites)
    first = sites[0].shape
    if requests > 1:
        width = math.prod(first)
        blocks = sorted({1, *r_sizes, *first[-1:]}) if width * requests == total else []
        turns = [Transpose(width // x, requests, x) for x in blocks if x and width % x == 0]
    else:
        sides = sorted(x for x in lengths | r_sizes if x > 1 and total % x == 0 and len(first) == 1)
        turns = [Transpose(*pair, 1) for x in sides for pair in ((x, total // x), (total // x, x))]
    return [turn for turn in dict.fromkeys(turns) if min(turn.rows, turn.columns) > 1]


def _closeness(runs: list[Trial]) -> float:
    """High if the values are equal, or near, or, as under a wrong constant, rise together."""
    score = sum(run.usage.all_recorded for run in runs) / 100
    for name, output in runs[0].outputs.items():
        found = (run.gaps.get(name) for run in runs)
        gaps = np.concatenate([[1.0] if x is None else x.ravel() for x in found])
        score += 1 - math.log10(np.minimum(gaps, 1).mean() + 1e-14) / 2 if gaps.size else 0
        both = np.array(pooled(runs, name))
        both = both[:, np.isfinite(both).all(axis=0)][:, :5000]
        if output.has_text or both.shape[1] < 3:
            continue
        with np.errstate(all="ignore"):
            score += 2 * (np.corrcoef(both[0], both[1])[0, 1] ** 2 > 1 - 1e-12)
            if both.shape[1] >= 8:
                ranks = both.argsort().argsort()
                score += 2 * np.corrcoef(ranks[0], ranks[1])[0, 1]
    return score
