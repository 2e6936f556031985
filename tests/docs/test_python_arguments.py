"""The Python API refuses what the command line refuses, and takes any type that means the same."""

import enum
import inspect
import math
import re
from fractions import Fraction

import numpy as np
import pytest

import dgm_cli
from dgm_cli.methods.registry import method_class
from dgm_cli.training.request import trainer_options

Spelling = enum.Enum("Spelling", {"KIND": "bernoulli", "LABEL": "a"}, type=str)


@pytest.fixture(scope="module")
def site(dgm_in):
    dgm = dgm_in("arguments")
    dgm(
        "tokenize",
        dgm.write("a.tsv", "".join(f"{'ab'[n % 2]}\tw{n % 2} x{n}\n" for n in range(20))),
    )
    dgm("train-nb")
    return dgm


def refused(name):
    return pytest.raises(dgm_cli.UsageError, match=rf"^{re.escape(name)} cannot be .+\. Give .+\.$")


def test_a_good_model_outlives_a_wrong_argument(site):
    before = site.model.read_bytes()
    with refused("ngrams"):
        dgm_cli.train_svm(site.store, site.model, ngrams=6)
    assert site.model.read_bytes() == before


@pytest.mark.parametrize(
    ("trainer", "name", "good", "bad"),
    [
        ("nb", "select", [1], [0, 1.5]),
        ("nb", "min_documents", [1], [0]),
        ("nb", "ngrams", [1, 5], [0, 6]),
        ("nb", "weighting", ["log"], ["heavy"]),
        ("nb", "max_fp_rate", [0.001], [0, 1, math.nan]),
        ("nb", "min_accuracy", [0, 1], [-0.1, 95]),
        ("nb", "seed", [0], [-1]),
        ("nb", "jobs", [1], [0, -1]),
        ("nb", "alpha", [0, "auto"], [-1, math.inf, "half"]),
        ("nb", "prior_alpha", [0], [-1, math.nan]),
        ("nb", "max_count", [1, 100], [0, 101]),
        ("svm", "cost", [1e-12, 1e12], [0, 1e13]),
        ("svm", "gamma", [1e-9], [0, math.inf]),
        ("svm", "degree", [1, 20], [0, 21]),
        ("nn", "epochs", [1], [0]),
    ],
)
def test_ranges_are_the_command_lines(dgm, trainer, name, good, bad):
    """There is no store, so a value that passes meets that, and a refusal precedes any work."""
    train = getattr(dgm_cli, f"train_{trainer}")
    option = "-C" if name == "cost" else "--" + name.replace("_", "-")
    for value in good:
        dgm(f"train-{trainer}", option, value, code=66)
        with pytest.raises(dgm_cli.MissingError):
            train(dgm.store, dgm.model, **{name: value})
    for value in bad:
        assert option in dgm(f"train-{trainer}", option, value, code=2).stderr
        with refused(name):
            train(dgm.store, dgm.model, **{name: value})


@pytest.mark.parametrize(
    ("trainer", "options", "named"),
    [
        ("nb", {"calibrate": "no"}, "calibrate"),
        ("nb", {"guard": 2}, "guard"),
        ("nb", {"ngrams": True}, "ngrams"),
        ("nb", {"min_accuracy": "0.9"}, "min_accuracy"),
        ("nb", {"min_precision": 0}, "min_precision"),
        ("nb", {"min_precision": 1.01}, "min_precision"),
        ("nb", {"tune_time": -1}, "tune_time"),
        ("nb", {"bins": [5]}, "bins[0]"),
        ("nb", {"features": "a\0b"}, "features"),
        ("nn", {"hidden": 64}, "hidden"),
        ("nn", {"hidden": []}, "hidden"),
        ("nn", {"hidden": [8, 0]}, "hidden[1]"),
    ],
)
def test_wrong_values_are_named(dgm, trainer, options, named):
    with refused(named):
        getattr(dgm_cli, f"train_{trainer}")(dgm.store, dgm.model, **options)


@pytest.mark.parametrize("trainer", ["nb", "svm", "nn"])
def test_every_argument_of_a_trainer_is_checked(dgm, trainer):
    for name in ["store", "model", *trainer_options(method_class(f"train-{trainer}"))]:
        given = {"store": dgm.store, "model": dgm.model, name: object()}
        with refused(name):
            getattr(dgm_cli, f"train_{trainer}")(**given)


@pytest.mark.parametrize("function", ["tokenize", "load_model", "predict", "predict_texts"])
def test_every_other_argument_is_checked_at_the_call(site, dgm, function):
    call = getattr(dgm_cli, function)
    sound = {
        "store": dgm.store,
        "sources": site.folder / "a.tsv",
        "path": site.model,
        "model": dgm_cli.load_model(site.model),
        "texts": ["w1"],
    }
    names = inspect.signature(call).parameters
    positional = [name for name, each in names.items() if each.kind is not each.KEYWORD_ONLY]
    for name in names:
        given = sound | {name: object()}
        keywords = {} if name in positional else {name: object()}
        with refused("sources[0]" if name == "sources" else name):
            call(*(given[each] for each in positional), **keywords)
    assert not dgm.store.exists()


def test_predicting_refuses_a_percentage_and_what_is_no_text(site):
    model = dgm_cli.load_model(site.model)
    with refused("min_probability"):
        dgm_cli.predict_texts(model, ["w1"], min_probability=90)
    with refused("texts[1]"):
        list(dgm_cli.predict_texts(model, ["w1", 5]))


def test_pythons_own_error_types_still_catch(site):
    with pytest.raises(ValueError, match="linear, rbf, poly"):
        dgm_cli.train_svm(site.store, site.model, kernel="round")
    with pytest.raises(TypeError, match="Give a list"):
        dgm_cli.predict_texts(dgm_cli.load_model(site.model), "one string")


@pytest.mark.parametrize(
    ("trainer", "plain", "other"),
    [
        ("nb", {"ngrams": 2, "seed": 3}, {"ngrams": np.int8(2), "seed": np.uint64(3)}),
        (
            "nb",
            {"kind": "bernoulli", "positive": "a"},
            dict(zip(("kind", "positive"), Spelling, strict=True)),
        ),
        ("nb", {"alpha": 0.5}, {"alpha": Fraction(1, 2), "select": None, "jobs": None}),
        ("svm", {"cost": 2, "calibrate": False}, {"cost": "2", "calibrate": 0}),
        (
            "svm",
            {"cost": 2, "punctuation": False},
            {"cost": np.float32(2), "punctuation": np.False_},
        ),
        ("nn", {"hidden": [4], "epochs": 2}, {"hidden": np.array([4]), "epochs": np.int64(2)}),
    ],
)
def test_other_types_give_the_same_file(site, tmp_path, trainer, plain, other):
    train = getattr(dgm_cli, f"train_{trainer}")
    train(site.store, tmp_path / "plain", **plain)
    train(site.store, tmp_path / "other", **other)
    assert (tmp_path / "other").read_bytes() == (tmp_path / "plain").read_bytes()
