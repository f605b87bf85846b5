"""Which files are the user's. A run imports all of those, so a library taken for one costs time."""

import os

import twinsim
from twinsim.owners import is_users


def test_twinsims_own_folder_is_not_the_users(tmp_path):
    folder = os.path.dirname(twinsim.__file__)
    assert not is_users(folder)
    assert not is_users(twinsim.__file__)
    assert is_users(f"{folder}_studies")
    assert is_users(str(tmp_path / "study.py"))
