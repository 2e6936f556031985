"""No file is saved that cannot be loaded."""

from dataclasses import replace

import numpy as np
import pytest

from dgm_cli.errors import DataError
from dgm_cli.language.language_model import load_language_model, save_language_model
from dgm_cli.model.model import load_model, save_model
from tests.store.stores import ROWS


@pytest.fixture
def trained(dgm):
    dgm("tokenize", dgm.write("a.csv", ROWS))
    dgm("train-nb", "--kind", "multinomial")
    dgm("lm-next", "--save", dgm.store / "words.lm")
    return dgm


def files_of(dgm):
    return {path: path.read_bytes() for path in dgm.store.iterdir() if path.is_file()}


@pytest.mark.parametrize("name", ["model.joblib", "new.joblib"])
def test_the_command_keeps_what_was_there(trained, name):
    before, too_long_to_load = files_of(trained), 10**300
    result = trained("train-nb", "--seed", too_long_to_load, "-m", trained.store / name, code=65)
    assert f"{name} was not written" in result.stderr
    assert files_of(trained) == before


def test_a_model_is_checked_as_it_would_be_on_loading(trained):
    before, model = files_of(trained), load_model(trained.model)
    recipe = replace(model.recipe, calibrate=1)  # only its type is wrong
    for broken in (replace(model, labels=("one",)), replace(model, recipe=recipe)):
        with pytest.raises(DataError, match="new model could not be loaded"):
            save_model(broken, trained.model)
    assert files_of(trained) == before


def test_so_is_a_language_model(trained):
    before, path = files_of(trained), trained.store / "words.lm"
    model = load_language_model(path)
    broken = replace(model, estimator=replace(model.estimator, prior=np.ones(1_000)))
    with pytest.raises(DataError, match="new language model could not be loaded"):
        save_language_model(broken, path)
    assert files_of(trained) == before
