"""Routines with a right port and faulty ones. benchmarks/ports.py runs them on many seeds."""

import json
from pathlib import Path

import pytest

from twinsim.ports import check

pytestmark = pytest.mark.long

FOLDERS = sorted(file.parent for file in Path(__file__).parent.glob("cases/*/case.json"))
CAUSES = {
    "sample_variance/fault_ddof": "ddof=1",
    "robust_z/fault_mad_constant": "mad()",
    "gamma_moments/fault_rate_scale": "a rate taken for a scale",
    "regression_slope/fault_sd_variance": "a variance taken for an sd",
    "compound_poisson/fault_sd_variance": "a variance taken for an sd",
    "welch_power/fault_sd_variance": "a variance taken for an sd",
    "coupon_collector/fault_geometric_off_by_one": "rgeom counts failures",
    "block_means/fault_transposed_fill": "a transposed fill",
    "permutation_test/fault_with_replacement": "without replacement",
}
# These draw by another route than R, so no change in their draws can be tested.
OBSERVED = {
    "exponential_coverage/fault_rate_scale": "the reciprocal of R's",
    "ar1_path/fault_sd_variance": "a constant factor: Python = 1.41421",
}


def name_of(port):
    return f"{port.parent.name}/{port.stem}"


def run(session, port, **options):
    case = json.loads((port.parent / "case.json").read_text(encoding="utf-8"))
    routine, tolerance = port.parent / "routine.R", case.get("tolerance", 1e-9)
    options |= {"session": session, "tolerance": tolerance}
    return case, check(routine, port, case["function"], case["args"], **options)


@pytest.mark.parametrize("folder", FOLDERS, ids=lambda folder: folder.name)
def test_right_ports_against_r(session, folder):
    case, result = run(session, folder / "port.py", calls=30)
    assert result.verdict == case["port"], result.note


@pytest.mark.parametrize(
    "port", [port for folder in FOLDERS for port in sorted(folder.glob("fault_*.py"))], ids=name_of
)
def test_faulty_ports_against_r(session, port):
    _, result = run(session, port)
    assert result.verdict == "differs", result.note
    assert CAUSES.get(name_of(port), "") in result.cause
    assert OBSERVED.get(name_of(port), "") in result.observed
