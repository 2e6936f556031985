"""A ruined model is never installed in silence, and an ordinary night is silent."""

import random
import shutil

import numpy as np
import pytest

import dgm_cli
from tests.driver import ROOT
from tests.training.data import drawn_rows, drawn_texts, sheet, tsv
from tests.training.mailboxes import Post, account, learn

TRAINERS = [["train-nb"], ["train-svm"], ["train-nn", "--hidden", "8"]]


@pytest.fixture(scope="module")
def trained(dgm_in):
    dgm = dgm_in("trained")
    account(dgm, Post(), good=300, junk=100)
    learn(dgm)
    assert not dgm("train-nb", "-q", "--guard").stderr
    return dgm.folder


@pytest.fixture
def mail(dgm, trained):
    shutil.copytree(trained, dgm.folder, dirs_exist_ok=True)
    return dgm


def warnings_of(dgm, *command):
    """What training says under -q. With --guard it says the same, and changes nothing."""
    old = dgm.model.read_bytes()
    guarded = dgm(*command, "-q", "--guard", code=1).stderr
    assert dgm.model.read_bytes() == old
    warned = dgm(*command, "-q").stderr
    assert dgm.model.read_bytes() != old
    assert guarded.startswith(warned)
    assert "--guard kept the old model" in guarded.removeprefix(warned)
    return warned


@pytest.mark.parametrize("trainer", ["train-nb", "train-svm"])
def test_swapped_folders(mail, trainer):
    mail("tokenize", "ham=spam", "spam=ham")
    assert "disagree on 100% of the store" in warnings_of(mail, trainer)


def test_swapped_folders_in_a_new_store_with_other_analysis_options(mail):
    mail("tokenize", "ham=spam", "spam=ham", "--stem", "english", "-s", "stems")
    assert "analysis options" in warnings_of(mail, "train-nb", "-s", "stems", "-m", mail.model)


def test_answered_spam_is_named_as_the_cause(mail):
    for path in Post(2).send(mail.folder / "ham", "spam", 8):
        path.rename(f"{path}R")
    learn(mail)
    assert "The threshold is held up by" in warnings_of(mail, "train-nb")


def test_a_poor_model_of_a_few_documents_gives_way_to_a_better_one(dgm):
    for count in (14, 600):
        dgm("tokenize", dgm.write(f"{count}.tsv", tsv(*drawn_texts(list("abcd"), count, count))))
        assert not dgm("train-svm", "-q", "--guard").stderr


def test_one_mail_under_a_third_label(mail):
    mail("tokenize", "junk=-", stdin=Post(2).mail("hello"))
    warned = warnings_of(mail, "train-nb")
    assert "no longer a spam model" in warned
    assert "also has 'junk'" in warned


def test_another_label_taken_for_spam(mail):
    assert "takes 'ham' for spam" in warnings_of(mail, "train-nb", "--positive", "ham")


def test_a_far_smaller_catch(mail):
    Post(2).send(mail.folder / "spam", "ham", 80)
    learn(mail)
    assert "catches far less spam" in warnings_of(mail, "train-nb", "--trust-labels")


def test_a_first_model_that_catches_almost_nothing(dgm):
    post = Post()
    for folder, count in (("ham", 300), ("spam", 100)):
        post.send(dgm.folder / folder, "ham", count)
    learn(dgm)
    refused = dgm("train-nb", "-q", "--guard", code=1).stderr
    assert "catches almost no spam" in refused
    assert "saved no model" in refused
    assert not dgm.model.exists()
    assert "catches almost no spam" in dgm("train-nb", "-q").stderr


@pytest.mark.slow
@pytest.mark.parametrize("trainer", TRAINERS, ids=lambda words: words[0])
def test_a_label_that_has_gone(dgm, trainer):
    dgm("tokenize", stdin=tsv(*drawn_texts(["a", "b", "c"], 200)))
    dgm(*trainer)
    dgm("forget", "--label", "c")
    assert "lacks 1 label that the old one has: 'c'" in warnings_of(dgm, *trainer)


@pytest.mark.slow
@pytest.mark.parametrize("trainer", TRAINERS, ids=lambda words: words[0])
def test_held_out_accuracy_that_falls(dgm, trainer):
    dgm("tokenize", stdin=tsv(*drawn_texts(["a", "b", "c"], 800)))
    dgm(*trainer)
    labels, texts = drawn_texts(["a", "b", "c"], 400, seed=1)
    dgm("tokenize", dgm.write("more.tsv", tsv(np.roll(labels, 1), texts)))
    assert "held-out accuracy fell from" in warnings_of(dgm, *trainer)


def test_the_guard_measures_a_textbook_method_too(dgm):
    textbook = ("train-nb", "--kind", "multinomial", "--guard")
    labels, texts = drawn_texts(["a", "b"], 900)
    dgm("tokenize", dgm.write("first.tsv", tsv(labels[:600], texts[:600])))
    dgm(*textbook)
    dgm("tokenize", dgm.write("more.tsv", tsv(np.roll(labels[600:], 1), texts[600:])))
    assert "held-out accuracy fell from" in dgm(*textbook, code=1).stderr


def test_a_table_with_its_labels_swapped(dgm):
    labels, rows = drawn_rows(["a", "b"], 200)
    dgm("tokenize", "--table", dgm.write("rows.csv", sheet(labels, rows)))
    dgm("train-svm")
    dgm("tokenize", dgm.write("rows.csv", sheet([{"a": "b", "b": "a"}[x] for x in labels], rows)))
    assert "disagree on 100% of the store" in warnings_of(dgm, "train-svm")


def test_a_released_model_is_compared_too(mail):
    shutil.copy(ROOT / "tests/data/released/1/models/bayes.joblib", mail.model)
    assert "that the old one has" in warnings_of(mail, "train-nb")


def test_a_damaged_model_is_replaced(mail):
    mail.model.write_bytes(mail.model.read_bytes()[:500])
    assert "was not compared" in mail("train-nb", "--guard").stderr
    mail("inspect")


def test_python_warns_and_guards(mail):
    mail("tokenize", "ham=spam", "spam=ham")
    with pytest.warns(UserWarning, match="disagree"), pytest.raises(dgm_cli.CheckError):
        dgm_cli.train_nb(mail.store, mail.model, guard=True)


@pytest.mark.parametrize("trainer", TRAINERS[:2], ids=lambda words: words[0])
def test_a_sheet_that_grows_and_gains_a_label_raises_no_alarm(dgm, trainer):
    for night, labels in enumerate(["ab", "ab", "ab", "abc"]):
        dgm("tokenize", dgm.write(f"{night}.tsv", tsv(*drawn_texts(list(labels), 80, night))))
        assert not dgm(*trainer, "-q", "--guard").stderr


@pytest.mark.parametrize("trainer", ["train-nb", "train-svm"])
@pytest.mark.slow
def test_a_month_of_ordinary_nights_raises_no_alarm(dgm, trainer):
    """Some spam is overlooked, some of that is junked later, and a good mail is junked."""
    post, chance, overlooked = Post(), random.Random(0), []
    account(dgm, post, good=150, junk=30)
    for night in range(30):
        account(dgm, post, good=chance.randrange(15), junk=chance.randrange(5))
        overlooked += post.send(dgm.folder / "ham", "spam", night % 3 == 0)
        post.send(dgm.folder / "spam", "ham", night == 12)
        if night % 7 == 6:
            found = overlooked.pop(0)
            found.rename(dgm.folder / "spam" / "cur" / found.name)
        assert not learn(dgm).stderr
        assert not dgm(trainer, "-q", "--guard").stderr
