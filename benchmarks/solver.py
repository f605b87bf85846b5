"""Times the search for a t test's sample size beside SimDesign's SimSolve, and prints the ratio.

Each is a whole process on one core. validation/solver.py checks the solver's answers.
"""

from speed import PYTHON, WORK, rscript, seconds

BUDGET = 13_500
SOLVE = {"for": "n", "between": [20, 200], "rejection": 0.8}


def main() -> None:
    call = f"twinsim.run({str(WORK / 'solver_t.py')!r}, reps={BUDGET}, solve={SOLVE}, cores=1)"
    theirs = seconds([*rscript("SimDesign"), WORK / "solver_simdesign.R"])
    ours = seconds([PYTHON, "-c", f"import twinsim; {call}.solved"])
    print(f"SimSolve {theirs:.1f} s, twinsim.run {ours:.1f} s: {theirs / ours:.1f} times as fast")


if __name__ == "__main__":
    main()
