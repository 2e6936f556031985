"""`--use-unlabelled`."""

import shlex

import numpy as np
import pytest
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.naive_bayes import MultinomialNB

import dgm_cli
from tests.few_labels.sheets import (
    TOPICS,
    accuracy,
    as_csv,
    half_labelled,
    inspected,
    messages,
)


@pytest.mark.slow
@pytest.mark.parametrize("trainer", ["train-svm", "train-nb", "train-nn --epochs 8"])
def test_every_trainer_gains_and_says_what_it_chose(dgm, sheet, trainer):
    dgm("tokenize", sheet)
    assert "--use-unlabelled learns from that too" in dgm(*trainer.split()).stderr
    before = accuracy(dgm)
    said = dgm(*trainer.split(), "--use-unlabelled").stderr
    assert "582 unlabelled documents too, with a trust of 0.75" in said
    assert "Of 18 held-out labels" in said
    assert "learns from that too" not in said
    assert accuracy(dgm) >= max(before + 0.1, 0.95)
    facts = inspected(dgm)
    assert (facts["classes"], facts["unlabelled_documents"]) == (dict.fromkeys(TOPICS, 6), 582)


def test_there_is_no_hint_when_quiet_or_mostly_labelled(dgm, sheet):
    dgm("tokenize", sheet)
    assert dgm("train-svm", "-q").stderr == ""
    dgm("tokenize", dgm.write(sheet, as_csv(half_labelled(messages(600), 400))))
    assert "--use-unlabelled" not in dgm("train-svm").stderr


@pytest.mark.slow
@pytest.mark.parametrize("trainer", ["train-svm", "train-nb", "train-nb --kind multinomial"])
def test_the_printed_command_trains_the_same_model_on_any_number_of_cores(dgm, sheet, trainer):
    dgm("tokenize", sheet)
    dgm(*trainer.split(), "--use-unlabelled", "-j", 2)
    first = dgm("predict", "test.csv").rows
    dgm(*shlex.split(inspected(dgm)["recipe"])[1:], "-j", 1)
    assert dgm("predict", "test.csv").rows == first


def test_a_named_kind_has_the_textbook_em(dgm):
    rows, weight = messages(150), 0.5
    dgm("tokenize", dgm.write("sheet.csv", as_csv(half_labelled(rows, 12))))
    dgm("train-nb", "--kind", "multinomial", "--alpha", 1, "--unlabelled-trust", weight)

    # A soft label is a copy of the row for each class, weighted by its posterior.
    counts = CountVectorizer().fit_transform(text for _, text in rows).toarray()
    known, pool, labels = counts[:12], counts[12:], [label for label, _ in rows[:12]]
    seen = known.any(axis=0)
    posteriors = MultinomialNB().fit(known[:, seen], labels).predict_proba(pool[:, seen])
    for _ in range(50):
        oracle = MultinomialNB().fit(
            np.vstack([known, *[pool] * 3]),
            [*labels, *np.repeat(TOPICS, len(pool))],
            np.append(np.ones(12), weight * posteriors.T),
        )
        posteriors = oracle.predict_proba(pool)
    found = dgm.json("predict", "sheet.csv")
    assert [each["label"] for each in found] == oracle.predict(counts).tolist()
    probabilities = [each["probability"] for each in found]
    assert probabilities == pytest.approx(oracle.predict_proba(counts).max(axis=1), abs=0.03)


@pytest.mark.slow
@pytest.mark.parametrize("trainer", ["train-svm", "train-nb --kind multinomial"])
def test_clusters_that_are_not_the_classes_get_no_trust(dgm, trainer):
    random = np.random.default_rng(0)
    moods = random.choice(["glad", "cross"], 1_500)
    rows = [(m, f"{text} {m}") for m, (_, text) in zip(moods, messages(1_500, 0, 25), strict=True)]
    dgm("tokenize", dgm.write("sheet.csv", as_csv(half_labelled(rows, 60))))
    dgm(*trainer.split())
    plain = dgm("predict", "sheet.csv").rows
    assert "a trust of 0," in dgm(*trainer.split(), "--use-unlabelled").stderr
    assert dgm("predict", "sheet.csv").rows == plain


def test_held_out_figures_rest_on_true_labels_alone(dgm):
    """A leak of held-out labels into the guesses would show as skill on labels that are noise."""
    labels = np.random.default_rng(0).permutation(TOPICS * 30)
    rows = [(label, text) for label, (_, text) in zip(labels, messages(90), strict=True)]
    dgm("tokenize", dgm.write("sheet.csv", as_csv(rows + [("", text) for _, text in rows] * 3)))
    assert "a trust of 0," in dgm("train-svm", "--use-unlabelled").stderr
    for trainer in ("train-svm", "train-nn --epochs 5"):
        dgm(*trainer.split(), "--unlabelled-trust", 0.5)
        assert inspected(dgm)["held_out_accuracy"] < 0.5
    measured = dgm.json("evaluate", "--cv", 3)[0]
    assert measured["documents"] == 90
    assert measured["accuracy"] < 0.5


def test_cross_validation_learns_from_them_too(dgm, sheet):
    dgm("tokenize", sheet)
    figures = []
    for options in ((), ("--use-unlabelled",)):
        dgm("train-svm", *options)
        figures.append(dgm.json("evaluate", "--cv", 3)[0]["accuracy"])
    assert figures[1] >= figures[0] + 0.15


def test_a_large_class_is_not_cut_up_to_feed_the_small_ones(dgm):
    def skewed(rows):
        return [row for n, row in enumerate(rows) if n < 30 or n % 3 == 0 or n % 30 < 3]

    dgm("tokenize", dgm.write("sheet.csv", as_csv(half_labelled(skewed(messages(1_500)), 30))))
    dgm("train-svm", "--unlabelled-trust", 0.75)
    assert accuracy(dgm, dgm.write("test.csv", as_csv(skewed(messages(900, seed=1))))) > 0.97


def test_a_table_can_learn_from_them(dgm, samples):
    header, *lines = (samples / "accounts" / "train.csv").read_text().splitlines()
    rows = [line.split(",") for line in lines]
    place = header.split(",").index("label")
    for row in rows[40:]:
        row[place] = ""
    dgm("tokenize", dgm.write("sheet.csv", as_csv(rows, header.split(","))), "--table")
    for trainer in ("train-svm", "train-nb"):
        assert "and 160 unlabelled" in dgm(trainer, "--unlabelled-trust", 0.5).stderr
        assert accuracy(dgm, samples / "accounts" / "train.csv") > 0.75


def test_mail_without_a_label_serves_a_spam_model(dgm, samples):
    mail = samples / "mail"
    dgm("tokenize", f"ham={mail}/ham", f"spam={mail}/spam", mail / "inbox")
    said = dgm("train-svm", "--unlabelled-trust", 0.75).stderr
    assert "and 12 unlabelled" in said
    assert "of 60 ham" in said


@pytest.mark.parametrize(
    ("rows", "options", "complaint"),
    [
        (messages(30), (), "no unlabelled document"),
        (half_labelled(messages(60), 30), ("--multi-label",), "the store is multi-label"),
    ],
)
def test_where_it_cannot_apply_the_old_model_stays(dgm, rows, options, complaint):
    dgm("tokenize", dgm.write("sheet.csv", as_csv(rows)), *options)
    dgm("train-svm")
    old = dgm.model.read_bytes()
    assert complaint in dgm("train-svm", "--use-unlabelled", code=2).stderr
    assert dgm.model.read_bytes() == old


def test_one_label_a_class_cannot_check_the_guesses(dgm):
    dgm("tokenize", dgm.write("sheet.csv", as_csv(half_labelled(messages(60), 3))))
    assert "left out the unlabelled" in dgm("train-svm", "--use-unlabelled", "-q").stderr
    assert "and 57 unlabelled" in dgm("train-svm", "--unlabelled-trust", 0.75).stderr


def test_one_unlabelled_row_that_shares_no_word(dgm):
    dgm("tokenize", dgm.write("sheet.csv", as_csv([*messages(30), ("", "€")])))
    for trainer in ("train-svm", "train-nb"):
        assert "and 1 unlabelled" in dgm(trainer, "--unlabelled-trust", 0.75).stderr


def test_python_takes_none_for_no_label(dgm, sheet):
    dgm("tokenize", sheet)
    dgm("train-svm", "--use-unlabelled")
    labels, texts = zip(*half_labelled(messages(600), 18), strict=True)
    model = dgm_cli.train(texts, [label or None for label in labels], use_unlabelled=True)
    ours = [each.probability for each in dgm_cli.predict(model, dgm.folder / "test.csv")]
    assert ours == pytest.approx([each["probability"] for each in dgm.json("predict", "test.csv")])
