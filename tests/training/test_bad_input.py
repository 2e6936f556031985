"""Each refusal is short, has its exit code, and leaves the store and the model as they were."""

import pickle

import pytest

from dgm_cli import train_svm
from dgm_cli.errors import DataError
from dgm_cli.solvers import kernel_svm
from tests.training.data import FIVE, drawn_rows, sheet

TABLE = sheet(*drawn_rows(["a", "b", "c"], 30))
COLUMNS = "colour,shape,height,weight\n"


def contents(dgm):
    return {path: path.read_bytes() for path in dgm.store.rglob("*") if path.is_file()}


def assert_refused(dgm, command, code, *parts):
    before = contents(dgm)
    result = dgm(*command.split(), code=code)
    assert result.stderr.startswith("dgm: ")
    assert result.stderr.count("\n") <= 2
    assert all(part in result.stderr for part in parts), result.stderr
    assert result.stdout == ""
    assert contents(dgm) == before


@pytest.fixture(scope="module")
def text(dgm_in):
    dgm = dgm_in("text")
    dgm("tokenize", dgm.write("five.tsv", FIVE))
    dgm("train-nb", "--kind", "multinomial")
    dgm.write("empty.txt", "")
    dgm.write("unheard.txt", "unheard\n")
    dgm.write("half.txt", "cheap 0.5\n")
    dgm.write("pickled", pickle.dumps({"weights": [1, 2]}))
    dgm.write("cut", dgm.model.read_bytes()[:-40])
    return dgm


@pytest.fixture(scope="module")
def table(dgm_in):
    dgm = dgm_in("table")
    dgm("tokenize", "--table", dgm.write("train.csv", TABLE))
    dgm("train-nb")
    dgm.write("narrow.csv", "colour,shape,weight\nred,flat,3\n")
    dgm.write("wordy.csv", COLUMNS + "red,flat,1,2\nred,flat,tall,3\n")
    dgm.write("endless.csv", COLUMNS + "red,flat,inf,3\n")
    return dgm


@pytest.mark.parametrize(
    ("command", "code", "part"),
    [
        ("train-nb --estimate map --alpha 0.5", 2, "at least 1"),
        ("train-nb --estimate map --alpha half.txt", 2, "at least 1"),
        ("train-nb --alpha -1", 2, "--alpha"),
        ("train-nb --alpha nan", 2, "--alpha"),
        ("train-nb --alpha absent.txt", 2, "absent.txt"),
        ("train-nb --alpha unheard.txt", 65, "unheard.txt:1"),
        ("train-nb --kind bernoulli --alpha half.txt", 2, "multinomial"),
        ("train-nb --kind multinomial --max-count 2", 2, "categorical"),
        ("train-nb --bins 3", 2, "table"),
        ("train-nb --features absent.txt", 66, "absent.txt"),
        ("train-nb --features empty.txt", 65, "empty.txt"),
        ("train-nb --features unheard.txt", 65, "--features"),
        ("train-svm --model absent/model", 74, "absent/model"),
        ("train-nn --min-documents 9", 65, "--min-documents"),
        ("train-svm -C -1", 2, "-C"),
        ("train-svm -C inf", 2, "-C"),
        ("train-svm -C 1e300", 2, "-C"),
        ("train-svm -C 1e-320", 2, "-C"),
        ("train-svm --gamma 1", 2, "--kernel"),
        ("train-svm --hard-margin -C 2", 2, "soft margin"),
        ("train-svm --hard-margin --class-weight balanced", 2, "soft margin"),
        ("train-svm --positive eggs", 2, "ham, spam"),
        ("train-svm --max-fp-rate 0", 2, "--max-fp-rate"),
        ("train-svm --min-accuracy 95", 2, "95%"),
        ("train-svm --store absent", 66, "dgm tokenize"),
        ("train-nn --hidden 8,0", 2, "--hidden"),
        ("rank-features --label eggs", 2, "ham, spam"),
        ("rank-features --bins 3", 2, "table"),
        ("predict absent.txt", 66, "absent.txt"),
        ("predict five.tsv --only eggs", 2, "ham, spam"),
        ("predict five.tsv --ids --explain", 2, "--ids"),
        ("predict five.tsv --model absent", 66, "train"),
        ("predict five.tsv --model five.tsv", 65, "not a dgm model"),
        ("predict five.tsv --model pickled", 65, "pickled"),
        ("inspect --model cut", 65, "cut"),
    ],
)
def test_on_text(text, command, code, part):
    assert_refused(text, command, code, part)


@pytest.mark.parametrize(
    ("command", "code", "parts"),
    [
        ("train-nb --bins age=1,2", 2, ["age", "height"]),
        ("train-nb --bins 1", 2, ["--bins"]),
        ("train-nb --bins height=1,nan", 2, ["--bins"]),
        ("train-nb --bins colour=1,2", 65, ["train.csv:2", "colour"]),
        ("train-nb --kind fisher", 2, ["two labels"]),
        ("train-svm --ngrams 2", 2, ["--ngrams", "text"]),
        ("train-svm --positive a", 2, ["two labels"]),
        ("train-svm --max-fp-rate 0.1", 2, ["spam"]),
        ("train-nb --min-documents 99", 65, ["--min-documents"]),
        ("predict narrow.csv", 65, ["narrow.csv", "height"]),
        ("predict wordy.csv", 65, ["wordy.csv:3", "height", "tall"]),
        ("predict endless.csv", 65, ["endless.csv:2", "height"]),
    ],
)
def test_on_a_table(table, command, code, parts):
    assert_refused(table, command, code, *parts)


@pytest.mark.parametrize(
    ("rows", "command", "part"),
    [
        ("a,one\na,two\n", "train-nb", "only one label"),
        ("a,one\na,two\n", "rank-features", "only one label"),
        (",one\n,two\n", "train-svm", "has a label"),
        ("a,one\nb,two\n", "train-nn --min-accuracy 0.5", "more documents"),
        ("a,one\nb,two\n", "train-nb --tune", "more documents"),
        ("a,!\nb,?\n", "train-nb --kind bernoulli", "no feature"),
        ("a,same\nb,Same\n", "train-svm --hard-margin", "rows.csv:3"),
    ],
)
def test_too_little_to_learn_from(dgm, rows, command, part):
    dgm("tokenize", dgm.write("rows.csv", "label,text\n" + rows))
    assert_refused(dgm, command, 65, part)


def test_text_in_a_numeric_column_is_named_in_training(dgm):
    dgm("tokenize", "--table", dgm.write("train.csv", TABLE + "a,red,flat,tall,3\n"))
    for command in ("train-svm", "rank-features"):
        assert_refused(dgm, command, 65, "train.csv:32", "'tall'", "height")


def test_a_kernel_svm_states_its_limit_and_suggests_the_linear_one(table, monkeypatch):
    monkeypatch.setattr(kernel_svm, "MAX_ROWS", 20)
    before = contents(table)
    with pytest.raises(DataError, match=r"at most 20 .* 30.*linear"):
        train_svm(table.store, table.model, kernel="rbf")
    assert contents(table) == before


@pytest.mark.parametrize("trainer", ["train-nb", "train-svm", "train-svm --kernel rbf", "train-nn"])
def test_folds_with_no_feature_are_no_obstacle(dgm, trainer):
    dgm("tokenize", dgm.write("rows.csv", "label,text\na,one x\na,two\nb,three x\nb,four\n"))
    dgm(*trainer.split(), "--min-documents", 2, "--no-char-ngrams", "--no-punctuation")
    assert 0.5 <= dgm.json("predict", stdin="x\n")[0]["probability"] <= 1
