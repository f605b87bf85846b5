"""A design's NA reaches Python as None and R as NA, and stays in the results."""

import pandas as pd

import twinsim


def test_a_design_with_na_in_both_languages(project):
    design = project.write("design.csv", "df\nNA\n3\n")
    python = project.study("s.py", "@study.method\ndef m(df): return -1 if df is None else df\n")
    r = project.write("s.R", "m <- function(df) if (is.na(df)) -1 else df\n")
    for file in (python, r):
        for scenarios in (design, pd.read_csv(design)):
            results = twinsim.run(file, scenarios=scenarios, methods={"m": {}}, reps=2)
            means = results.summary.query("measure == 'mean'")
            assert means["value"].tolist() == [-1, 3]
            assert means["df"].isna().tolist() == [True, False]
            assert results.replicates["df"].dtype == float
