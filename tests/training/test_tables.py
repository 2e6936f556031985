import numpy as np
import pytest
from sklearn.datasets import dump_svmlight_file
from sklearn.naive_bayes import MultinomialNB

from dgm_cli.features.table import informative_edges, quantile_edges
from tests.training.data import drawn_rows, probability_matrix, score_matrix, sheet

LABELS, ROWS = drawn_rows(["a", "b"], 80)


@pytest.fixture(scope="module")
def table(dgm_in):
    dgm = dgm_in("table")
    dgm("tokenize", "--table", dgm.write("train.csv", sheet(LABELS, ROWS)))
    return dgm


def scores(dgm, rows, header="colour,shape,height,weight"):
    return score_matrix(dgm.json("predict", dgm.write("new.csv", f"{header}\n{rows}")))


def test_naive_bayes_leaves_a_missing_or_unseen_value_out(table):
    table("train-nb", "--kind", "categorical")
    gaps = scores(table, ",flat,1,\nmauve,flat,1,n/a\n,FLAT,1.0,?\n")
    table(
        "train-nb", "--kind", "categorical", "--features", table.write("two.txt", "Shape\nheight")
    )
    assert gaps == pytest.approx(np.repeat(scores(table, "flat,1\n", "shape,height"), 3, axis=0))


def test_an_svm_takes_a_missing_number_for_the_mean(table):
    table("train-svm")
    mean = np.mean([row[2] for row in ROWS])
    missing, average = scores(table, f",flat,,480\nmauve,flat,{mean},480\n")
    assert missing == pytest.approx(average)


def test_columns_are_found_by_name(table):
    table("train-svm")
    shuffled = scores(table, "480,x,red,1,flat\n", "Weight,note,colour,height,shape")
    assert shuffled == pytest.approx(scores(table, "red,flat,1,480\n"))


def test_select_keeps_whole_columns(table):
    table("train-svm", "--select", 2)
    assert set(table.json("inspect")[0]["columns"]) == {"colour", "height"}


def test_an_interval_holds_its_upper_edge(table):
    table("train-nb", "--kind", "categorical", "--bins", "height=2,-1")
    heights = [-1e9, -1, -0.99, 2, 2.01]
    far, low, above, high, past = scores(table, "".join(f",,{h},\n" for h in heights))[:, 0]
    assert far == low != above == high != past


def test_codes_can_be_called_categories(dgm):
    rows = "".join(f"{'ab'[code % 2]},{code},{n}\n" for code in (10, 11, 12) for n in "xy")
    dgm("tokenize", "--table", dgm.write("train.csv", "label,zone,kind\n" + rows))
    dgm("train-svm", "--categorical", "zone", "-C", 10)
    assert [row[1] for row in dgm("predict", "train.csv").rows] == list("aabbaa")


def test_a_column_of_numbers_and_much_text_is_questioned(dgm):
    rows = "a,1.5\na,2.5\nb,7\nb,eight\n"
    dgm("tokenize", "--table", dgm.write("train.csv", "label,size\n" + rows).name)
    refusal = dgm("train-nb", code=65).stderr
    assert all(part in refusal for part in ("train.csv:5", "'eight'", "size", "--categorical"))
    dgm("train-nb", "--categorical", "size")


def test_grades_that_are_partly_numbers_are_categories(dgm):
    doors = ["2", "3", "4", "5more"] * 6
    rows = "".join(f"{'ab'[len(door) > 1]},{door},{n}\n" for n, door in enumerate(doors))
    dgm("tokenize", "--table", dgm.write("train.csv", "label,doors,age\n" + rows))
    dgm("train-nb")
    assert dgm.json("inspect")[0]["columns"]["doors"] == {"categories": 4}


def test_edges_fall_where_the_class_changes_and_nowhere_in_noise():
    numbers = np.arange(3_000.0)
    edges = informative_edges(numbers, np.digitize(numbers, [700, 2_000]) % 2)
    assert edges[[0, -1]] == pytest.approx([700, 2_000], abs=12)
    assert not len(informative_edges(numbers, np.random.default_rng(0).integers(0, 2, 3_000)))


def test_quantile_edges_leave_no_interval_empty():
    assert list(quantile_edges(np.array([0.0] * 9 + [5]), 4)) == [0]
    assert not len(quantile_edges(np.ones(5), 4))


def libsvm(dgm, matrix, labels):
    dump_svmlight_file(matrix, labels, str(dgm.folder / "train.svm"), zero_based=False)
    dgm("tokenize", "train.svm", "--append")


@pytest.mark.parametrize("options", [["train-nb"], ["train-svm", "--kernel", "rbf"]])
def test_a_dense_libsvm_file_is_a_table_whose_absent_cells_are_zero(dgm, options):
    points = np.array([[max(row[2], 0), row[3]] for row in ROWS])
    labels = [1 if label == "a" else -1 for label in LABELS]
    libsvm(dgm, points, labels)
    dgm(*options)
    dgm("tokenize", "--table", dgm.write("twin.csv", sheet(labels, points, "x,y")), "-s", "twin")
    dgm(*options, "-s", "twin")
    wanted = score_matrix(dgm.json("predict", "twin.csv", "-s", "twin"))
    assert score_matrix(dgm.json("predict", "train.svm")) == pytest.approx(wanted, abs=1e-5)


def test_a_sparse_libsvm_file_holds_counts(dgm):
    random, labels = np.random.default_rng(0), np.arange(90) % 3
    counts = random.poisson(np.where(np.arange(60) % 3 == labels[:, None], 0.3, 0.03))
    counts = counts[:, counts.any(axis=0)]
    libsvm(dgm, counts, labels)
    dgm("train-nb", "--kind", "multinomial")
    got = probability_matrix(dgm.json("predict", "train.svm", "--top", 3))
    assert got == pytest.approx(MultinomialNB().fit(counts, labels).predict_proba(counts), abs=1e-9)
    for trainer in ("train-nb", "train-svm"):
        dgm(trainer)
        predicted = [int(row[1]) for row in dgm("predict", "train.svm").rows]
        assert np.mean(predicted == labels) > 0.9
    assert dgm("rank-features", "--top", 1).rows[0][0].isdecimal()
