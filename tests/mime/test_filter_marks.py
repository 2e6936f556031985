"""Other filters' wrappers, tags and headers teach nothing, and forging them gains nothing."""

import os
import re
import subprocess

import pytest

from tests.driver import SAMPLES, program
from tests.mime.reading import HEAD, Terms, mail

SPAM = sorted((SAMPLES / "mail" / "spam" / "cur").iterdir())
SETTINGS = {
    "wrapped": ["report_safe 1", "rewrite_header Subject *****SPAM*****"],
    "wrapped as text": ["report_safe 2", "rewrite_header Subject Think twice about this:"],
    "tagged": ["report_safe 0", "rewrite_header Subject ***SPAM(_SCORE_)***"],
    "tagged in other words": [
        "report_safe 0",
        "rewrite_header Subject [Werbung _SCORE(0)_/_REQD_]",
        "rewrite_header From _SCORE_ points",
        "rewrite_header To unwanted",
    ],
}
RULES = """loadplugin Mail::SpamAssassin::Plugin::Check
header ANY_SENDER From =~ /./
describe ANY_SENDER Has a sender, which is enough for this test to call the mail spam
score ANY_SENDER 7.2
"""
SEPARATOR = b"From a@example.org Tue Mar  3 10:00:00 2020\n"
MESSAGE_ID = re.compile(rb"(?im)(?<=^message-id:).*")
FROM_OUTSIDE = b"Received: from a.example ([203.0.113.9]) by mx.example.net with ESMTP id 1\n"
ON_DELIVERY = (
    b"Delivered-To: bob@example.net\nReceived: from mx.example.net by store with LMTP id 3\n"
    b"Received: from localhost ([127.0.0.1]) by mx.example.net with ESMTP id 2\n"
    b"Received: by mx.example.net (Postfix, from userid 5001) id 1\n"
)


def marked_by_spamassassin(home, settings, path):
    """With its own templates and one rule of ours, so that it starts quickly and marks all."""
    (home / "rules").mkdir(exist_ok=True)
    (home / "site").mkdir(exist_ok=True)
    (home / "site" / "local.cf").write_text(RULES + "\n".join(settings) + "\n")
    (home / "rules" / "defaults.cf").write_text(
        "include /usr/share/spamassassin/10_default_prefs.cf"
    )
    command = [program("spamassassin"), "-L", "-x", "-C", home / "rules", "-p", os.devnull]
    command += ["--siteconfigpath", home / "site", *["--mbox"] * (path.suffix == ".mbox"), path]
    environment = {"HOME": str(home), "PATH": "/usr/bin:/bin"}
    return subprocess.run(command, env=environment, capture_output=True, check=True).stdout


def learned(dgm, spam):
    """The terms of the spam, and each trainer's scores once it has learned from it."""
    store = ("-s", spam.with_suffix(".store"))
    dgm("tokenize", f"ham={SAMPLES}/mail/ham", f"spam={spam}", *store)
    scores = []
    for trainer in "train-nb", "train-svm":
        model = (*store, "-m", spam.with_suffix(f".{trainer}"))
        dgm(trainer, *model)
        scores.append(dgm.json("predict", SAMPLES / "mail", *model))
    return [row[2] for row in dgm("tokenize", "--print", spam).rows], scores


@pytest.fixture(scope="module")
def plain(dgm_in):
    dgm = dgm_in("plain-spam")
    mbox = dgm.write("spam.mbox", b"".join(SEPARATOR + path.read_bytes() + b"\n" for path in SPAM))
    return mbox, learned(dgm, mbox)


@pytest.mark.slow
@pytest.mark.parametrize("name", SETTINGS)
def test_marked_spam_gives_the_model_that_plain_spam_gives(dgm, plain, name):
    mbox, (terms, scores) = plain
    marked = marked_by_spamassassin(dgm.folder, SETTINGS[name], mbox)
    mark = b"x-spam-type=original" if "wrapped" in name else b"X-Spam-Prev-Subject:"
    assert marked.count(mark) == len(terms) == len(SPAM)
    shuffled = marked.split(SEPARATOR)[1:]  # SpamAssassin takes an mbox's mails in any order
    in_order = sorted(shuffled, key=lambda raw: mbox.read_bytes().index(MESSAGE_ID.search(raw)[0]))
    marked = SEPARATOR + SEPARATOR.join(in_order)
    assert learned(dgm, dgm.write("marked.mbox", marked)) == (terms, scores)


ORIGINAL = mail(
    "Lunch at noon?",
    head="Authentication-Results: mx.example.net; dmarc=pass\nX-Mailer: Inner\n"
    f"{HEAD}Subject: Lunch\n",
)


@pytest.fixture(scope="module")
def wrapped(dgm_in):
    dgm = dgm_in("wrapped")
    return marked_by_spamassassin(dgm.folder, SETTINGS["wrapped"], dgm.write("a.eml", ORIGINAL))


def test_delivery_a_second_wrapper_and_crlf_change_nothing(dgm, wrapped):
    twice = marked_by_spamassassin(dgm.folder, ["report_safe 2"], dgm.write("a.eml", wrapped))
    assert twice.count(b"x-spam-type=original") == 2
    for raw in ON_DELIVERY + wrapped, twice, wrapped.replace(b"\n", b"\r\n"):
        assert Terms(dgm, raw).all == Terms(dgm, ORIGINAL).all


def test_a_tagged_field_may_be_folded(dgm):
    raw = mail("", head="From: Ann\n <ann@example.org>\nTo:\n bob@example.net\nSubject: a\n b\n")
    settings = SETTINGS["tagged in other words"]
    tagged = marked_by_spamassassin(dgm.folder, settings, dgm.write("a.eml", raw))
    assert b"Subject: [Werbung" in tagged
    assert Terms(dgm, tagged).all == Terms(dgm, raw).all


def test_a_wrapper_from_another_host_loses_its_report_but_keeps_its_headers(dgm, wrapped):
    terms = Terms(dgm, FROM_OUTSIDE + wrapped)
    assert (terms.text, terms["subject"], terms["type"]) == (
        "lunch at noon ?",
        ["lunch"],
        ["text/plain"],
    )
    assert "a.example" in terms["received"]
    assert terms["auth"] == terms["mailer"] == []


@pytest.mark.parametrize(
    "arrival",
    [
        FROM_OUTSIDE,
        b"Received: from [127.0.0.1] ([IPv6:2001:db8::1]) by mx.example.net with ESMTP id 1\n",
        b"Received: from localhost by mx.example.net with ESMTPS id 1\n",
        b"Authentication-Results: mx.example.net; dmarc=fail\n",
    ],
)
def test_a_forged_wrapper_hides_neither_its_text_nor_its_origin(dgm, wrapped, arrival):
    lure = b"Cheap pills at http://pills.example/\n\nContent preview:"
    terms = Terms(dgm, arrival + wrapped.replace(b"Content preview:", lure))
    assert "cheap pills" in terms.text
    assert "pills.example" in terms["link"]
    assert "dmarc=pass" not in terms["auth"]


def test_an_allowance_does_not_hold_on_the_word_of_a_forged_original(dgm, wrapped):
    dgm("tokenize", f"ham={SAMPLES}/mail/ham", f"spam={SAMPLES}/mail/spam")
    dgm("train-nb")
    dgm("senders", "allow", "ann@example.org")
    failed = b"Authentication-Results: mx.example.net; dmarc=fail\n" + FROM_OUTSIDE
    assert "failed authentication" in dgm("predict", "--explain", stdin=failed + wrapped).stdout
    assert "is allowed" in (genuine := dgm("predict", "--explain", stdin=wrapped).stdout)
    assert "failed authentication" not in genuine


def test_a_wrapper_around_somebody_elses_mail_is_an_ordinary_forward(dgm, wrapped):
    terms = Terms(dgm, wrapped.replace(b"ann@example.org", b"eve@example.com", 1))
    assert "eve@example.com" in terms["from"]
    assert "detection" in terms.text


def subject_terms(dgm, subject, more=""):
    return " ".join(Terms(dgm, mail("", head=f"{HEAD}{more}Subject: {subject}\n"))["subject"])


@pytest.mark.parametrize(
    "tag",
    [
        *("[SPAM]", "***SPAM***", "*** SPAM ***", "{Spam?}", "[SPAM 7.2]", "[spam: 12.10/05.00]"),
        *("*****SPAM***** (7.2)", "**SPAM** [SPAM]", "[SUSPECTED SPAM]", "[?? Probable Spam]"),
        *("SPAM:", "SPAM-LOW:", "(Spam)", "[Junk E-mail]", "+++SPAM+++", "[SPAM:****]", "[SPAM]:"),
        *("???UNSURE???", "[UNSURE]", "[Norton AntiSpam]", "[***SPAM*** Score/Req: 07.1/5.0]"),
        "=?utf-8?b?KioqU1BBTSoqKiA=?=",
    ],
)
def test_a_tag_is_dropped(dgm, tag):
    assert subject_terms(dgm, f"{tag} =?utf-8?q?Caf=C3=A9?= offer") == "café offer"


@pytest.mark.parametrize(
    ("subject", "terms"),
    [
        ("Re: [club] [SPAM] lunch", "re club lunch"),
        ("lunch {Spam?}", "lunch"),
        ("[SPAM] [2026] lunch", "2026 lunch"),
        ("Spam: a history", "spam a history"),
        ("SPAM is tinned ham", "spam is tinned ham"),
        ("[Spambayes] results", "spambayes results"),
        ("[spam-fighters] results", "spam fighters results"),
        ("lunch [SPAM]", "lunch"),
        ("Why [SPAM] is in this subject", "why spam is in this subject"),
        ("*** No spam here ***", "no spam here"),
    ],
)
def test_only_a_tag_is_dropped(dgm, subject, terms):
    assert subject_terms(dgm, subject) == terms


@pytest.mark.parametrize("claimed", ["hello", "pills!", "(nonexistent)"])
def test_a_forged_previous_subject_is_not_believed(dgm, claimed):
    found = subject_terms(dgm, "Very cheap pills!", f"X-Spam-Prev-Subject: {claimed}\n")
    assert found == "very cheap pills"


def test_verdict_headers_are_not_features(dgm):
    verdicts = (
        "X-Spam: Yes\nX-Spamd-Result: default: True [9.00 / 15.00]\nX-Rspamd-Action: add header\n"
        "X-Bogosity: Spam\nX-Forefront-Antispam-Report: SCL:9\nX-Spam-Report: a\n b\n"
    )
    assert Terms(dgm, verdicts + ORIGINAL).all == Terms(dgm, ORIGINAL).all
