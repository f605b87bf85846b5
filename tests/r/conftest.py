import pytest


@pytest.fixture
def in_r(session, tmp_path):
    """Evaluate R code that may use the given values by name."""

    def evaluate(code, **values):
        path = tmp_path / "code.R"
        path.write_text(f"f <- function({', '.join(values)}) {{\n{code}\n}}", encoding="utf-8")
        with session.loaded(path):
            return session.call("call_script", path, "f", values)

    return evaluate
