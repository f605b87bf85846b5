"""`NAME=@FILE` gives the columns that R's `read.csv` gives."""

import pandas as pd
import pytest

from twinsim.ports.arguments.data_files import read_frame


@pytest.mark.parametrize(
    "cells",
    [
        ["0", "1", "2", "3+"],
        ["0.5", "<0.1", "NA", "2"],
        ["1", "2", "3", "Total"],
        ["1", "NA", "3", "1e3"],
        ["1.10", "1.1", "1.2", "1.2.1"],
        ["TRUE", "FALSE", "TRUE", "TRUE"],
    ],
)
def test_types_against_r(tmp_path, session, cells):
    path = tmp_path / "data.csv"
    path.write_text("x,y\n" + "".join(f"{cell},{i}\n" for i, cell in enumerate(cells)))
    pd.testing.assert_frame_equal(read_frame(str(path)), session.call("read.csv", path))
