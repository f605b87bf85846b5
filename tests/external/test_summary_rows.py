"""A row of totals or means is refused by its place, and an odd replicate is not."""

import numpy as np
import pandas as pd
import pytest

import twinsim
from twinsim.errors import InputError

NUMBERED = "rep,b\n1,1\n2,2\n3,6\n"
NAMED = "run,b\nr1,0.11\nr2,0.52\nr3,0.35\nr4,0.27\n"


def summarize(tmp_path, text, **options):
    (path := tmp_path / "runs.csv").write_text(text, encoding="utf-8")
    return twinsim.summarize(path, estimate="b", **options)


@pytest.mark.parametrize(
    ("text", "options", "line"),
    [
        (NUMBERED + "Total,9\n", {}, 5),
        (NUMBERED + "合計,9\n", {"replicate": "rep"}, 5),
        (NUMBERED + "\nMedian,2\nSD,2.6\nMin,1\nMax,6\n", {}, 6),
        (NUMBERED + ",2\n", {}, 5),
        (NUMBERED + "Subtotal,9\n4,1\n5,1\n", {}, 5),
        ("rep,b\nMean,3\n1,1\n2,2\n3,6\n", {}, 2),
        (NUMBERED.replace("rep", '""') + "Median,2\n", {}, 5),
        (NUMBERED + "2.5%,1\n97.5%,6\n", {}, 5),
        (NUMBERED + "-,2\n", {}, 5),
        (NUMBERED + "4,2\n2.5,2.8\n", {}, 6),
        (NUMBERED.replace("rep", '""') + "count,3\n25%,1.5\n", {}, 5),
        ('"",b\nmean,3\n0,1\n1,2\n2,6\n', {}, 2),
        ("m,rep,b\n" + "".join(f"A,{i}.0,{i}\n" for i in range(5)) + "A,,1\n", {}, 7),
        (NAMED + ",0.31\n,0.17\n", {}, 6),
        (NAMED + "Mittel,0.31\nSD,0.17\n", {}, 6),
        (NAMED + ",1.25\n", {}, 6),
        ("b,note\n1,\n2,\n6,\n3,mean\n", {}, 5),
        ("m,b\nA,1\nA,2\nB,6\nB,3\nAll,12\n", {"method": "m"}, 6),
        ("n,b\n10,1\n10,2\n10 total,3\n20,1\n20,5\n20 total,6\n", {"by": "n"}, 4),
        ("b\n0.1234567\n0.7654321\n0.2\n0.3629629\n", {}, 5),
    ],
)
def test_a_summary_row_is_named(tmp_path, text, options, line):
    with pytest.raises(InputError, match=f"line {line}: .*another summary"):
        summarize(tmp_path, text, **options)


def test_a_summary_row_of_a_data_frame_is_named():
    runs = pd.DataFrame({"b": [1.0, 2, 6]})
    runs.loc["median"] = runs.median()
    with pytest.raises(InputError, match=r"row 4: .* 'median'"):
        twinsim.summarize(runs, estimate="b")


@pytest.mark.parametrize(
    ("text", "options"),
    [
        (NUMBERED + "4,9\n", {}),
        (NUMBERED + "NA,NA\n5,1\n", {}),
        (NAMED + "r5,1.25\n", {}),
        ("b\n1\n2\n3\n6\n", {}),
        ("b,steps\n1,3\n2,NA\n4,>100\n5,Inf\n8,1e3\n", {}),
        ("b,note\n1,\n2,\n4,slow\n5,\n", {}),
        ("k,b\n5,1\n5,2\n5,4\nall,7\nall,3\n", {"by": "k"}),
        ("m,b\nA,1\nA,2\nA,3\nB,2\nB,4\nB,6\n", {"method": "m"}),
        ('"",b\n1,1\n2,2\nx,4\n11,5\n21,8\nx1,3\n', {}),
    ],
)
def test_odd_replicates_all_count(tmp_path, text, options):
    means = summarize(tmp_path, text, **options).query("measure == 'mean'")
    assert means["reps"].sum() == text.count("\n") - 1


def test_no_sound_table_is_refused_by_chance():
    """Rounded and discrete results often equal the mean of the rows above."""
    rng = np.random.default_rng(1)
    for _ in range(50):
        for b in (rng.normal(0.5, 0.1, 20).round(2), rng.binomial(3, 0.5, 20) / 3):
            runs = {"rep": np.arange(20) // 2, "m": ["A", "B"] * 10, "b": b}
            assert twinsim.summarize(runs, estimate="b", method="m")["reps"][0] == 10
