"""What a reader must weigh beside the rankings: costs, lost replicates and weak errors."""

from twinsim.figures.view import View
from twinsim.figures.words import code, counted
from twinsim.report.findings import prose
from twinsim.report.numbers import percent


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
    rows = rows.assign(share=1 - rows["usable"] / rows["reps"])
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
        amount = f"{int(worst['reps'] - worst['usable']):,} of {int(worst['reps']):,}"
        amount += f" ({percent(worst['share'])})"
        if len(lost) > 1:
            amount = f"at worst {amount}{prose.where(view, [worst['scenario']], each['scenario'])}"
        what = f" for {code(target)}" if target else ""
        place = prose.where(view, lost["scenario"], each["scenario"])
        bullets.append(f"{code(name)} loses replicates{what}{place}: {amount}.")
    intro = "Measures describe only the replicates that gave a result, which need not be typical."
    return prose.finding("Failed and undefined replicates", bullets, intro)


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
