import pytest


def accuracy_on_table(dgm, folder, *trainer):
    dgm("tokenize", "--table", folder / "train.csv")
    dgm(*trainer)
    truths = [line.split(",")[0] for line in (folder / "test.csv").read_text().splitlines()[1:]]
    rows = dgm("predict", folder / "test.csv").rows
    return sum(row[1] == truth for row, truth in zip(rows, truths, strict=True)) / len(rows)


def test_svmguide1(dgm, corpora):
    trainer = "train-svm", "--kernel", "rbf", "-C", 2, "--gamma", 2
    accuracy = accuracy_on_table(dgm, corpora / "tables" / "svmguide1", *trainer)
    assert accuracy == pytest.approx(0.96875, abs=0.001)


def test_mushroom(dgm, corpora):
    assert accuracy_on_table(dgm, corpora / "tables" / "mushroom", "train-nb") >= 0.958


def test_mixed_mail(dgm, public_mail):
    train, test = public_mail / "mixed" / "train", public_mail / "mixed" / "test"
    sources = [f"{label}={train / label}" for label in ("ham", "spam")]
    dgm("tokenize", *sources, "--jobs", 1)
    assert dgm("tokenize", *sources).stderr.startswith("0 added, 0 relabelled")
    assert len(dgm("rank-features").rows) == 20
    assert dgm("lm-next", "click").rows[0][0] == "here"
    for trainer, least in (("train-nb", 0.96), ("train-svm", 0.985)):
        dgm(trainer)
        rows = dgm("predict", test / "ham", test / "spam", "--jobs", 1).rows
        assert len(rows) == 1_832
        assert sum(row[0].startswith(str(test / row[1])) for row in rows) >= least * len(rows)
