"""A spam model from folders that have mail in them which belongs in the other."""

import random
import re
import shutil

import pytest

from dgm_cli import train_nb
from dgm_cli.features import training_set
from tests.training.data import FIVE, printed_command
from tests.training.mailboxes import Post, account, learn

TRAINERS = ["train-nb", "train-svm"]


@pytest.fixture(scope="module", params=["english", "chinese"])
def untidy(dgm_in, request):
    dgm, post = dgm_in("untidy"), Post(language=request.param)
    account(dgm, post)
    dgm.hidden = post.send(dgm.folder / "ham", "spam", 12)
    dgm.junked = post.send(dgm.folder / "spam", "ham", 3)
    for kind in ("ham", "spam"):
        post.send(dgm.folder / "test" / kind, kind, 300)
    learn(dgm)
    return dgm


def figures(dgm, *options):
    (found,) = dgm.json("evaluate", *options)
    return found["spam_recall"], found["false_positives"]


def set_aside(dgm):
    return {dgm.folder / row[0] for row in dgm("inspect", "--set-aside").rows}


@pytest.mark.slow
@pytest.mark.parametrize("trainer", TRAINERS)
def test_wrong_labels_are_set_aside_and_cost_no_catch(untidy, trainer):
    summary = untidy(trainer).stderr
    caught, lost = figures(untidy, "test")
    assert caught > 0.85
    assert lost == 0

    listed = set_aside(untidy)
    assert len(listed & set(untidy.hidden)) >= 11
    assert len(listed & set(untidy.junked)) >= 2
    assert listed <= {*untidy.hidden, *untidy.junked}
    assert f"Set aside {len(listed)} mails" in summary
    assert "`dgm inspect --set-aside`" in summary
    assert f"Trained on {495 - len(listed)} documents" in summary
    assert untidy.json("inspect")[0]["set_aside"] == len(listed)
    assert untidy.json("store", "info")[0]["labels"] == {"ham": 412, "spam": 83}


def test_the_list_names_the_sender_and_the_subject(untidy):
    untidy("train-nb")
    for record in untidy.json("inspect", "--set-aside"):
        folder, _, name = record["id"].split("/")
        number = name.partition(":")[0]
        assert record["label"] == folder
        assert record["text"] == f"sender{number}@example.org note {number}"


def test_the_summary_ends_on_the_catch_and_not_on_accuracy(untidy):
    summary = untidy("train-svm").stderr
    assert re.search(r"of the spam was caught, and \d of 4\d\d ham", summary.splitlines()[-1])
    assert "accuracy" not in summary


@pytest.mark.parametrize(
    "command",
    ["train-nb --trust-labels", "train-nb --kind weighted", "train-svm --weighting tfidf"],
)
def test_trusted_labels_are_all_learned_and_protected(untidy, command):
    result = untidy(*command.split(), "-m", "trusting")
    assert "Trained on 495 documents" in result.stderr
    assert figures(untidy, "ham=ham", "-m", "trusting")[1] <= 2


@pytest.mark.parametrize("command", [*TRAINERS, "train-svm --trust-labels"])
def test_the_printed_command_sets_the_same_mail_aside(untidy, command):
    untidy(*printed_command(untidy(*command.split(), "-m", "first")), "-m", "second")
    assert (untidy.folder / "first").read_bytes() == (untidy.folder / "second").read_bytes()


def test_cross_validation_measures_the_recipe_as_it_is_trained(untidy):
    untidy("train-nb")
    caught, lost = figures(untidy, "--cv", 5)
    assert caught > 0.8
    assert 9 <= lost <= 12  # by their labels, the hidden spams are false positives


def test_in_a_store_too_large_for_memory_all_mail_is_looked_at(untidy, monkeypatch):
    monkeypatch.setattr(training_set, "_MOST_IN_MEMORY", 0)
    monkeypatch.setattr(training_set, "FULL_WEIGHT", 20_000)
    model = train_nb(untidy.store, untidy.folder / "streamed")
    assert model.insight.held_out.documents < 350
    listed = {untidy.folder / mail.id for mail in model.insight.set_aside}
    assert len(listed & set(untidy.hidden)) >= 11


def test_mail_that_the_user_vouched_for_or_keeps_getting_is_never_set_aside(dgm):
    post, inbox = Post(), dgm.folder / "ham"
    account(dgm, post)
    answered, flagged, overlooked = post.send(inbox, "spam", 3)
    answered.rename(f"{answered}R")
    flagged.rename(f"{flagged}F")
    alert = post.text("spam")
    for number in range(4):
        post.send_text(inbox, f"{alert} number{number}")
    learn(dgm)
    dgm("train-nb")
    assert set_aside(dgm) == {overlooked}
    assert dgm("predict", dgm.write("next.eml", post.mail(alert))).rows[0][3] != "spam"


@pytest.mark.parametrize("trainer", TRAINERS)
def test_a_small_clean_inbox_keeps_its_receipts(dgm, samples, trainer):
    dgm("tokenize", *(f"{label}={samples / 'mail' / label}" for label in ("ham", "spam")))
    dgm(trainer)
    assert not set_aside(dgm)


def test_the_options_are_refused_where_they_cannot_apply(dgm):
    dgm("tokenize", stdin=FIVE.replace("spam", "sales"))
    assert "is for a spam model" in dgm("train-nb", "--trust-labels", code=2).stderr
    dgm("train-nb")
    assert "is for a spam model" in dgm("inspect", "--set-aside", code=2).stderr


@pytest.mark.parametrize("trainer", TRAINERS)
def test_real_mail_with_29_spams_overlooked(dgm, public_mail, trainer):
    train, test = (public_mail / "mixed" / part for part in ("train", "test"))
    spam = random.Random(0).sample(sorted(train.glob("spam/cur/*")), 435 + 29)
    for folder, paths in (("overlooked", spam[:29]), ("junk", spam[29:])):
        (dgm.folder / folder).mkdir()
        for path in paths:
            shutil.copy(path, dgm.folder / folder)
    dgm("tokenize", f"ham={train / 'ham'}", "ham=overlooked", "spam=junk")
    assert not dgm(trainer, "-q", "--guard").stderr
    caught, lost = figures(dgm, test)
    assert caught > 0.85
    assert lost <= 1


def test_good_mail_from_an_allowed_address_is_never_set_aside_unless_it_is_forged(dgm):
    post = Post()
    account(dgm, post)
    allowed, forged, stranger = post.send(dgm.folder / "ham", "spam", 3)
    addresses = [path.read_text().split()[1] for path in (allowed, forged)]
    forged.write_bytes(b"Authentication-Results: mx; dmarc=fail\n" + forged.read_bytes())
    learn(dgm)
    dgm("senders", "allow", *addresses)
    dgm("train-nb")
    assert set_aside(dgm) == {forged, stranger}
