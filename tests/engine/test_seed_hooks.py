"""Seeds are heard however they are set, and a NumPy that hides them gives no wrong result."""

import random
from random import seed as imported_seed

import numpy as np
import pytest

import twinsim
from twinsim import Study
from twinsim import global_generators as hooks
from twinsim.engine.random import generators
from twinsim.errors import InputError, TwinsimError


def study_of(draw):
    study = Study()
    study.data(draw)
    study.method(lambda data: data)
    return study


def test_every_hook_works_with_the_installed_numpy():
    assert hooks.hears_global_seeds()
    assert hooks.hears_own_seeds()
    study = study_of(lambda: np.random.default_rng().random())
    first, second = (twinsim.run(study, reps=20, cores=1).replicates.estimate for _ in range(2))
    assert first.is_unique
    assert first.equals(second)


@pytest.mark.parametrize("cores", [1, 2])
def test_a_seed_function_that_was_imported_earlier_is_heard(cores):
    def draw():
        before = random.random()
        imported_seed(1)
        return before

    with pytest.raises(InputError, match="sets the same seed"):
        twinsim.run(study_of(draw), reps=20, cores=cores)


@pytest.fixture
def renamed(monkeypatch):
    """Makes the hooks miss a private function, as they would if NumPy gave it another name."""

    def renamed(name):
        if name == "_legacy_seeding":
            monkeypatch.delattr(hooks.MT19937, name)
        missing = [(owner, "gone" if n == name else n, make) for owner, n, make in hooks._HOOKS]
        monkeypatch.setattr(hooks, "_HOOKS", missing)
        forget_trials()

    def forget_trials():
        for function in (hooks.hears_global_seeds, hooks.hears_own_seeds, generators._prepare):
            function.cache_clear()

    yield renamed
    forget_trials()


@pytest.mark.parametrize(
    ("name", "spoiled"),
    [
        ("_coerce_to_uint32_array", lambda: np.random.default_rng(1).random()),
        ("randbits", lambda: np.random.default_rng().random()),
    ],
)
def test_without_a_private_function_good_studies_run_and_bad_ones_stop(renamed, name, spoiled):
    good = study_of(lambda rng: rng.random() + np.random.rand())
    expected = twinsim.run(good, reps=50, cores=1).replicates
    renamed(name)
    assert twinsim.run(good, reps=50, cores=1).replicates.equals(expected)
    with pytest.raises(InputError, match="seed"):
        twinsim.run(study_of(spoiled), reps=50, cores=1)


def test_a_numpy_that_hides_its_global_seed_is_refused_by_version(renamed):
    renamed("_legacy_seeding")
    with pytest.raises(TwinsimError, match=f"NumPy {np.__version__}"):
        twinsim.run(study_of(lambda rng: rng.random()), reps=5, cores=1)
