import numpy as np
import pytest

from twinsim.cli.save import save_data
from twinsim.errors import InputError
from twinsim.r.session import RSession


def test_a_matrix_is_saved_as_columns_but_never_over_another(tmp_path):
    data = {"x": np.array([[1, 2], [3, 4]]), "y": [5, 6]}
    save_data(data, tmp_path / "apart.csv", RSession)
    assert (tmp_path / "apart.csv").read_text() == "x_1,x_2,y\n1,2,5\n3,4,6\n"
    with pytest.raises(InputError, match="Two columns would be named `x_1`"):
        save_data(data | {"x_1": [7, 8]}, tmp_path / "clash.csv", RSession)
    assert not (tmp_path / "clash.csv").exists()
