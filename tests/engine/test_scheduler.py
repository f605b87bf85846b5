"""The invariants of the scheduler and of the merge, with workers that the test plays itself."""

from collections import Counter
from itertools import pairwise

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from twinsim.engine import Rule, Scenario
from twinsim.engine.execution import merge, tasks
from twinsim.engine.execution.record import Record
from twinsim.engine.execution.scenario_state import ScenarioState
from twinsim.engine.execution.scheduler import Scheduler


class Bracketed(str):
    """A total that shows the order in which it was added up."""

    def __add__(self, later):
        return Bracketed(f"({self} {later})")


def chunks_of(rule):
    whole = rule.chunks.covering(0, rule.most)
    return [range(chunk.start, min(chunk.stop, rule.most)) for chunk in whole]


def added(rule, chunks):
    sums = {}
    for chunk in chunks:
        merge.enter(sums, chunk, Bracketed(chunk.start), rule)
    return sums


RULES = st.builds(Rule, st.integers(1, 4_000_000), st.sampled_from([None, lambda *_: False]))


@given(RULES, st.randoms())
def test_the_order_of_additions_does_not_depend_on_the_order_of_arrival(rule, random):
    chunks = chunks_of(rule)
    shuffled = random.sample(chunks, len(chunks))
    expected = merge.up_to(added(rule, chunks), rule.most)
    assert merge.up_to(added(rule, shuffled + shuffled[:3]), rule.most) == expected
    assert expected.replace("(", "").replace(")", "").split() == [str(c.start) for c in chunks]


@given(RULES, st.data())
def test_shards_may_each_add_up_their_own_chunks(rule, data):
    chunks = chunks_of(rule)
    cut = data.draw(st.integers(0, len(chunks)))
    sums = added(rule, chunks[cut:])
    for span, total in added(rule, chunks[:cut]).items():
        merge.enter(sums, span, total, rule)
    assert sums == added(rule, chunks)


@given(RULES, st.data())
def test_a_longer_run_still_has_the_totals_at_every_look(rule, data):
    look = rule.looks.around(data.draw(st.integers(0, rule.most - 1))).start
    shorter = [chunk for chunk in chunks_of(rule) if chunk.stop <= look]
    if shorter:
        longer = added(rule, chunks_of(rule))
        assert merge.up_to(longer, look) == merge.up_to(added(rule, shorter), look)


def test_a_billion_replicates_leave_few_totals():
    assert len(added(Rule(10**9), chunks_of(Rule(10**9)))) < 70


STUDY = """
@study.data(vectorized=True)
def draw(rng, reps, k): return rng.normal(k, 1, reps)
@study.estimand
def truth(k): return k
@study.method(vectorized=True)
def a(data): return data
@study.method(vectorized=True)
def b(data): return data / 3
"""


def play(design, rule, random):
    """Workers take tasks, do any part of them, and report in any order."""
    scenarios = [Scenario(design, point) for point in design.config.scenarios]
    whole = range(rule.most)
    states = [
        ScenarioState(s, rule, whole, {k: Record({}) for k in "ab"}, "all") for s in scenarios
    ]
    schedule, under_way, done = Scheduler(iter(states)), [], {i: [] for i in range(len(states))}
    while True:
        while len(under_way) < 3 and (batch := schedule.next_tasks()):
            under_way.append(batch)
        if not under_way:
            return states, done
        first, *rest = under_way.pop(random.randrange(len(under_way)))
        cut = random.choice([first.span.stop, random.choice(first.span) + 1])
        report = tasks.compute(
            design, [first._replace(span=range(first.span.start, cut))], rule.chunks
        )
        rest += [first._replace(span=range(cut, first.span.stop))] * (cut < first.span.stop)
        done[first.scenario] += [result.task.span for result in report.results]
        pace = tasks.TIME_SLICE / random.choice([50, 5000, 100_000])
        schedule.receive(tasks.Reply(report.results, report.unfinished + rest, pace))


@settings(max_examples=15)
@given(st.integers(1, 150_000), st.booleans(), st.randoms(use_true_random=True))
def test_each_replicate_is_computed_once_and_timing_changes_no_bit(opened, most, stops, random):
    looks = Counter()

    def is_enough(scenario, totals):
        assert all(
            total.tallies[""]["estimate"].n == totals.reps for total in totals.methods.values()
        )
        looks[totals.reps] += 1
        return totals.reps > 900 * scenario.point["k"]

    rule = Rule(most, is_enough if stops else None)
    design = opened(STUDY, grid={"k": [1, 40]}, keep=0).twins.design("python")
    (first, done), (second, _) = play(design, rule, random), play(design, rule, random)
    assert all(rule.looks.around(count).start == count for count in looks)
    for number, (one, two) in enumerate(zip(first, second, strict=True)):
        spans = sorted(done[number], key=lambda span: span.start)
        assert all(a.stop == b.start for a, b in pairwise([range(0), *spans]))
        assert spans[-1].stop == one.goal == two.goal
        for name, moments in one.totals().methods["b"].tallies[""].items():
            theirs = two.totals().methods["b"].tallies[""][name]
            np.testing.assert_array_equal(moments.comoment, theirs.comoment)
