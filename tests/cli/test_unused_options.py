"""An option that has no effect says so, even under --quiet. One that has an effect does not."""

import shlex

import pytest

import dgm_cli
from tests.training.data import drawn_rows, drawn_texts, sheet, tsv

MAIL = "From: a@example.org\nSubject: cheap pills\n\ncheap\n"


@pytest.fixture(scope="module")
def trained(dgm_in):
    dgm = dgm_in("unused")
    dgm("tokenize", dgm.write("texts.tsv", tsv(*drawn_texts(["a", "b"], 60))))
    dgm.write("table.csv", sheet(*drawn_rows(["a", "b"], 60)))
    dgm("tokenize", "table.csv", "--table", "-s", "table")
    dgm.write("one.eml", MAIL)
    dgm("train-nb")
    dgm("tokenize", "texts.tsv", "-s", "spam")
    dgm("train-nb", "-s", "spam", "--positive", "a")
    return dgm


def warnings_of(dgm, command):
    stderr = dgm(*shlex.split(command), "--quiet", stdin=MAIL).stderr
    return [line for line in stderr.splitlines() if "effect" in line]


@pytest.mark.parametrize(
    ("command", "flag"),
    [
        ("train-svm -m m --no-scale", "--no-scale"),
        ("train-nb -m m -s table --no-char-ngrams", "--no-char-ngrams"),
        ("train-svm -m n -s table --no-punctuation", "--no-punctuation"),
        ("train-nb -m m --estimate mle --alpha 2", "--alpha"),
        ("train-nb -m m --class-weight balanced --prior-alpha 2", "--prior-alpha"),
        ("train-nb -m m --kind complement --class-weight balanced", "--class-weight"),
        ("train-nb -m m --kind bernoulli --weighting tfidf", "--weighting"),
        ("train-nb -m m --format csv", "--format"),
        ("predict one.eml --text-column body", "--text-column"),
        ("predict one.eml --encoding cp1251", "--encoding"),
        ("predict texts.tsv --sheet first", "--sheet"),
        ("predict texts.tsv --min-probability 0.4", "--min-probability"),
        ("predict texts.tsv --store table --store dgm-store", "--store"),
        ("tokenize -s mail spam=one.eml --label-column 1", "--label-column"),
        ("inspect -s spam --set-aside --top 3", "--top"),
        ("store info --model m", "--model"),
    ],
)
def test_an_option_without_effect_warns_once(trained, command, flag):
    (warning,) = warnings_of(trained, command)
    assert warning.startswith(f"dgm: warning: {flag} ")


@pytest.mark.parametrize(
    "command",
    [
        "train-svm -m m -s table --no-scale -C 1e-6",
        "train-nb -m m --no-char-ngrams --no-punctuation",
        "train-nb -m m --alpha 2 --prior-alpha 2",
        "train-nb -m m --kind multinomial --weighting tfidf --class-weight balanced",
        "predict one.eml texts.tsv --text-column 2",
        "predict texts.tsv --min-probability 0.6 --only a --only b",
    ],
)
def test_an_option_with_an_effect_does_not(trained, command):
    assert warnings_of(trained, command) == []


def test_a_sheet_that_is_left_out_as_unchanged_still_uses_its_options(trained):
    for _ in range(2):
        assert not warnings_of(trained, "tokenize -s again a=one.eml texts.tsv --text-column 2")


def test_tune_time_turns_tuning_on_in_python(trained, tmp_path):
    def command_line(**options):
        return dgm_cli.train_svm(trained.store, tmp_path / "model", **options).command_line

    untuned = command_line()
    assert command_line(tune_time=600) == command_line(tune=True, tune_time=600) != untuned
    with pytest.warns(UserWarning, match="tune_time has no effect"):
        assert command_line(tune=False, tune_time=600) == untuned
