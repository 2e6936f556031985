"""Models that weigh an encoder's vectors beside the words."""

import json
import shutil

import numpy as np
import pytest
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

import dgm_cli
from dgm_cli.solvers.gaussian import fit_gaussians
from tests.few_labels.encoders import token_vectors, write_encoder
from tests.few_labels.sheets import accuracy, as_csv, inspected, messages

TRAINERS = [
    "train-svm",
    "train-svm --loss logistic",
    "train-svm --kernel rbf",
    "train-nb",
    "train-nb --kind bernoulli",
    "train-nn --epochs 30",
]


@pytest.mark.slow
@pytest.mark.parametrize("trainer", TRAINERS)
def test_every_trainer_gains_and_explains_the_encoders_share(dgm, sheet, encoder, trainer):
    dgm("tokenize", sheet, "--embed", encoder)
    dgm(*trainer.split(), "--encoder-weight", 0)
    assert "encoder" not in inspected(dgm)
    words_alone = accuracy(dgm)
    assert "Gave the encoder's vectors a weight of" in dgm(*trainer.split()).stderr
    assert accuracy(dgm) >= max(words_alone + 0.1, 0.95)

    explained = dgm.json("predict", "--explain", stdin="\n".join(t for _, t in messages(9, 2)))
    assert np.median([each["explanation"]["(encoder)"] for each in explained]) > 0
    if "rbf" not in trainer and "nn" not in trainer:  # then nothing is left to the bias
        assert len({round(each["bias"], 3) for each in explained}) <= 6  # one for each two labels


@pytest.mark.slow
@pytest.mark.parametrize("trainer", ["train-svm", "train-nb", "train-nn --epochs 30"])
def test_so_does_a_model_of_several_labels(dgm, encoder, trainer):
    def paired(name, count, seed):
        rows = messages(2 * count, seed)
        order = np.random.default_rng(seed).permutation(len(rows)).reshape(-1, 2)
        records = (
            {"labels": sorted({rows[a][0], rows[b][0]}), "text": f"{rows[a][1]} {rows[b][1]}"}
            for a, b in order
        )
        return dgm.write(name, "".join(json.dumps(each) + "\n" for each in records))

    dgm("tokenize", paired("train.jsonl", 30, 0), "--multi-label", "--embed", encoder)
    figures = []
    for options in (("--encoder-weight", 0), ()):
        dgm(*trainer.split(), *options)
        figures.append(dgm.json("evaluate", paired("test.jsonl", 200, 1))[0]["micro_f1"])
    assert figures[1] >= figures[0] + 0.05


def test_an_encoder_that_does_not_know_the_language_is_left_out(dgm, encoder):
    rows = [(label, text.upper()) for label, text in messages(900, own_words=1)]
    dgm("tokenize", dgm.write("a.csv", as_csv(rows)), "--embed", encoder)
    assert "Left out the encoder's vectors" in dgm("train-svm").stderr
    shutil.rmtree(encoder)
    assert dgm("predict", stdin=messages(1)[0][1]).rows[0][1] == "billing"


def test_vectors_and_unlabelled_rows_work_together(dgm, encoder):
    rows = messages(600, own_words=2)
    dgm.write("a.csv", as_csv([row if n < 12 else ("", row[1]) for n, row in enumerate(rows)]))
    dgm.write("test.csv", as_csv(messages(300, seed=1, own_words=2)))
    dgm("tokenize", "a.csv", "--embed", encoder)
    dgm("train-svm", "--encoder-weight", 1)
    before = accuracy(dgm)
    dgm("train-svm", "--encoder-weight", 1, "--use-unlabelled")
    assert accuracy(dgm) > max(before, 0.97)
    assert dgm.json("evaluate", "--cv", 3)[0]["documents"] == 12


def test_an_answer_never_depends_on_the_other_rows(dgm, sheet):
    write_encoder(dgm.folder / "quantised", depends_on_batch=True)
    dgm("tokenize", sheet, "--embed", "quantised")
    dgm("train-svm", "--encoder-weight", 1)
    texts = [text for _, text in messages(5, seed=3)]
    together = [row[1:] for row in dgm("predict", stdin="\n".join(texts)).rows]
    assert [dgm("predict", stdin=text).rows[0][1:] for text in texts] == together


@pytest.mark.slow
@pytest.mark.parametrize("change", ["weights", "pooling", "gone"])
def test_another_encoder_is_refused_and_a_copy_will_do(dgm, sheet, encoder, change):
    dgm("tokenize", sheet, "--embed", encoder)
    dgm("train-svm")
    answers, copy = dgm("predict", "test.csv").rows, shutil.copytree(encoder, dgm.folder / "copy")
    if change == "weights":
        write_encoder(encoder, token_vectors(seed=1))
    elif change == "pooling":
        dgm.write("encoder/1_Pooling/config.json", '{"pooling_mode": "cls"}')
    else:
        shutil.rmtree(encoder)
    code, complaint = (66, "is not at") if change == "gone" else (65, "its checksum is")
    for command in ("predict", "evaluate", "tokenize"):
        failure = dgm(command, "test.csv", code=code)
        assert complaint in failure.stderr
        assert failure.stdout == ""
    assert dgm("predict", "test.csv", env={"DGM_ENCODER": copy}).rows == answers


def test_a_filter_that_has_lost_its_encoder_loses_no_mail(dgm, samples, encoder):
    mail = samples / "mail"
    dgm("tokenize", f"ham={mail}/ham", f"spam={mail}/spam", "--embed", encoder)
    dgm("train-nb", "--encoder-weight", 0.5)
    message = next((mail / "inbox/new").iterdir()).read_bytes()
    assert b"X-DGM-Status" in dgm("filter", stdin=message).raw
    shutil.rmtree(encoder)
    failure = dgm("filter", stdin=message, code=None)
    assert (failure.raw, "is not at" in failure.stderr) == (message, True)


def test_a_store_without_the_vectors_is_named(dgm, sheet, encoder):
    dgm("tokenize", sheet, "--embed", encoder)
    dgm("train-svm", "-m", "m.joblib")
    dgm("tokenize", sheet, "-s", "plain")
    options = "-m", "m.joblib", "-s", "plain"
    assert "has no vectors" in dgm("evaluate", "--cv", 3, *options, code=65).stderr
    assert "tokenized like" in dgm("suggest", *options, code=65).stderr
    assert "were not compared" in dgm("train-svm", "--guard", *options, code=1).stderr


def test_python_trains_the_same_model(dgm, encoder):
    rows, texts = messages(30), [text for _, text in messages(9, seed=1)]
    dgm("tokenize", dgm.write("a.csv", as_csv(rows)), "--embed", encoder)
    dgm("train-svm")
    labels, known = zip(*rows, strict=True)
    classifier = dgm_cli.TextClassifier(embed=encoder).fit(known, labels)
    expected = [each["probability"] for each in dgm.json("predict", stdin="\n".join(texts))]
    assert classifier.predict_proba(texts).max(axis=1) == pytest.approx(expected)


def test_the_gaussians_are_shrunken_linear_discriminants():
    random = np.random.default_rng(0)
    labels = np.repeat([0, 1, 2], 20)
    vectors = random.normal(size=(60, 5)) @ random.normal(size=(5, 5)) + labels[:, None]
    members = np.eye(3)[labels]
    ours = fit_gaussians(vectors.T @ members, members.sum(0), vectors.T @ vectors).scores(vectors)
    # Half of the covariance and half of its mean variance is half of ours.
    oracle = LinearDiscriminantAnalysis("lsqr", shrinkage=0.5).fit(vectors, labels)
    theirs = oracle.decision_function(vectors) / 2
    assert ours == pytest.approx(theirs - theirs.mean(axis=1, keepdims=True))
