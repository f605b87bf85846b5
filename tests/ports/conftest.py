import pytest

from twinsim.ports import check


@pytest.fixture
def checked(session, tmp_path):
    """Check a Python callable against R code, which is the body of `f` unless it defines `f`."""

    def run(code, port, args=None, **options):
        if "f <- function" not in code:
            code = f"f <- function({', '.join(args or ())}) {{\n{code}\n}}"
        (tmp_path / "f.R").write_text(code, encoding="utf-8")
        return check(tmp_path / "f.R", port, "f", args, session=session, **options)

    return run
