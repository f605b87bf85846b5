"""What a reader must weigh beside the rankings: costs, lost replicates and weak errors."""

from twinsim.figures.view import View
from twinsim.figures.words import code, counted, escaped
from twinsim.report import verdicts
from twinsim.report.findings import prose
from twinsim.report.numbers import percent
from twinsim.report.tables import shortened


def own_numbers(view: View) -> list[str]:
    """The range of each number that the methods return, such as a cost."""
    # With no truth and no test, the mean estimate is all there is to report.
    descriptive = "mean" in view.headline and not view.has_tests
    found = []
    for measure in ["mean"] * descriptive + view.own_measures[:3]:
        for words, rows in prose.by_target(view.of(measure).dropna(subset="value")):
            bullets = [
                f"{code(name)}: {prose.extent(view, each)}."
                for name, each in rows.groupby("variant", sort=False)
            ]
            what = "estimate" if measure == "mean" else code(measure)
            found += prose.finding(f"Mean {what}{words}", bullets)
    return found


def lost_replicates(view: View) -> list[str]:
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
        what = f" for {code(target)}" if target else ""
        place = prose.where(view, lost["scenario"], each["scenario"])
        bullets.append(f"{code(name)} loses replicates{what}{place}: {amount}.")
    intro = "Measures describe only the replicates that gave a result, which need not be typical."
    return prose.finding("Failed and undefined replicates", bullets, intro)


def remarks(view: View) -> list[str]:
    """What the methods said, each kind of it with the commonest first."""
    headings = {
        "failed": "Why replicates failed",
        "missing": "Missing outputs",
        "warned": "Warnings",
        "message": "Messages",
    }
    rows, found = verdicts.messages(view.results), []
    for kind, heading in headings.items():
        bullets = [
            f"{code(row['method'])}{' in R' * (row['language'] == 'R')}, "
            f"{counted(row['count'], 'time')}: {escaped(shortened(row['message']))}"
            for row in rows
            if row["kind"] == kind
        ]
        found += prose.finding(heading, bullets)
    return found


def weak_errors(view: View) -> list[str]:
    rows = view.of(*view.headline).dropna(subset="value")
    kinds = {
        "No standard error exists for": rows["mcse"].isna(),
        "One replicate dominates, so the error is itself unsure, in": rows["note"].str.contains(
            "dominates"
        ),
    }
    bullets = [
        f"{words} {counted(int(which.sum()), 'value')} of "
        f"{prose.names(rows.loc[which, 'variant'].unique())}"
        f"{prose.where(view, rows.loc[which, 'scenario'], rows['scenario'])}."
        for words, which in kinds.items()
        if which.any()
    ]
    return prose.finding("Values to read with care", bullets)
