"""What a reader must weigh beside the rankings: costs, lost replicates and weak errors."""

from twinsim.figures.view import View
from twinsim.figures.words import counted, escaped
from twinsim.report.findings import prose
from twinsim.report.messages import messages, shortened
from twinsim.report.numbers import percent

NOT_REDRAWN = (
    "A failed replicate is counted and not redrawn. This differs from SimDesign, which draws new "
    "data until it has the full number."
)
_TESTED = ("mse", "bias", "coverage", "rejection", "model_se_error")


def own_numbers(view: View) -> list[prose.Finding]:
    """The range of each shown measure that has no finding of its own, such as a cost."""
    # With no truth and no test, the mean estimate is all there is to report.
    descriptive = "mean" in view.headline and not view.has_tests
    measures = ["mean"] * descriptive + view.own_measures[:3]
    measures += [name for name in view.headline if view.base(name) in view.about.further]
    if view.about.simdesign:
        measures = view.headline
    elif view.about.show:
        measures = [name for name in view.headline if view.base(name) not in _TESTED]
    found = []
    for measure in measures:
        heading = view.said(measure, first=True)
        if measure == "mean" and measure not in view.about.labels:
            heading = "Mean estimate"
        for words, rows in prose.by_target(view, view.of(measure).dropna(subset="value")):
            found += prose.ranges(view, rows, heading + words)
    return found


def lost_replicates(view: View) -> list[prose.Finding]:
    rows = view.rows.drop_duplicates(["scenario", "variant", "target"])
    rows = rows.assign(share=1 - rows["defined"] / rows["reps"])
    # A method that loses the same replicates for every target needs one sentence.
    alike = rows.groupby(["scenario", "variant"])["share"].transform("nunique") == 1
    alike = alike.groupby(rows["variant"]).transform("all")
    rows = rows.assign(target=rows["target"].mask(alike, ""))
    rows = rows.drop_duplicates(["scenario", "variant", "target"])
    bullets = []
    for (name, target), each in rows.groupby(["variant", "target"], sort=False):
        if (lost := each[each["share"] > 0]).empty:
            continue
        worst = lost.loc[lost["share"].idxmax()]
        amount = f"{int(worst['reps'] - worst['defined']):,} of {int(worst['reps']):,}"
        amount += f" ({percent(worst['share'])})"
        if len(lost) > 1:
            amount = f"at worst {amount}{prose.where(view, [worst['scenario']], each['scenario'])}"
        what = f" for {view.labels.said(target)}" if target else ""
        place = prose.where(view, lost["scenario"], each["scenario"])
        bullets.append(f"{view.labels.said(name)} loses replicates{what}{place}: {amount}.")
    intro = "Measures describe only the replicates that gave a result, which need not be typical."
    intro += f" {NOT_REDRAWN}" * view.about.simdesign
    return prose.finding("Failed and undefined replicates", bullets, intro)


def left_out(view: View) -> list[prose.Finding]:
    bullets = []
    for words, own in prose.by_target(view, view.rows):
        each = own.groupby("scenario")[["left_out", "reps"]].max().astype(int)
        if not (left := each["left_out"].sum()):
            continue
        text = f"{left:,} of {each['reps'].sum():,} replicates are left out{words}"
        if len(each) > 1:
            shares = each["left_out"] / each["reps"]
            place = prose.where(view, [shares.idxmax()], own["scenario"])
            text += f"; the most is {percent(shares.max())}{place}"
        bullets.append(f"{text}.")
    intro = "With `complete_only`, measures use the replicates where every method gave a value."
    return prose.finding("Incomplete replicates", bullets, intro)


def remarks(view: View) -> list[prose.Finding]:
    """What the methods said, each kind of it with the commonest first."""
    headings = {
        "failed": "Why replicates failed",
        "missing": "Missing outputs",
        "warned": "Warnings",
        "message": "Messages",
    }
    rows, found = messages(view.results, view.labels), []
    for kind, heading in headings.items():
        bullets = [
            f"{view.labels.said(row['method'])}{' in R' * (row['language'] == 'R')}, "
            f"{counted(row['count'], 'time')}: {escaped(shortened(row['message']))}"
            for row in rows
            if row["kind"] == kind
        ]
        found += prose.finding(heading, bullets)
    return found


def weak_errors(view: View) -> list[prose.Finding]:
    rows = view.of(*view.headline).dropna(subset="value")
    kinds = {
        "No standard error exists for": rows["mcse"].isna(),
        "One replicate dominates, so the error is itself unsure, in": rows["note"].str.contains(
            "dominates"
        ),
    }
    bullets = [
        f"{words} {counted(int(which.sum()), 'value')} of "
        f"{view.names(rows.loc[which, 'variant'].unique())}"
        f"{prose.where(view, rows.loc[which, 'scenario'], rows['scenario'])}."
        for words, which in kinds.items()
        if which.any()
    ]
    return prose.finding("Values to read with care", bullets)
