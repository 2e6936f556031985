"""Sender rules decide verdicts in `predict`, `filter` and Python, unless the sender is forged."""

import shutil
import subprocess

import pytest

import dgm_cli
from dgm_cli.mime.identity import verdict_in
from tests.driver import EXECUTABLE, clean_environment, program
from tests.mail.maildirs import mail

ANN = "From: Ann <ann@friend.example>"
RESULTS = "Authentication-Results: mx.home.example;"
EXIT_CODES = {"spam": 0, "ham": 1}


def letter(kind, *headers):
    """With these headers in place of its From."""
    return "\n".join([*headers, ""]).encode() + mail(kind, number="x").partition(b"\n")[2]


def verdict(dgm, content, *options):
    """On which `predict` and `filter` must agree."""
    path = dgm.write("one.eml", content)
    (record,) = dgm.json("predict", path, *options)
    code = EXIT_CODES[record["verdict"]]
    filtered = dgm("filter", "--exit-code", *options, stdin=content, code=code).stdout
    (header,) = (line for line in filtered.splitlines() if line.startswith("X-DGM-Status: "))
    assert verdict_in(header.partition(":")[2]) == record["verdict"].capitalize()
    return record["verdict"]


@pytest.fixture(scope="module")
def decisive_model(dgm_in, spam_store):
    """One that is sure of a mail whose sender it has never seen."""
    trainer = dgm_in("decisive")
    trainer("train-svm", "-s", spam_store, "-m", "model.joblib", "--max-fp-rate", 0.05)
    return trainer.folder / "model.joblib"


@pytest.fixture
def ruled(dgm, decisive_model):
    shutil.copy(decisive_model, dgm.model)
    dgm("senders", "allow", "ann@friend.example", "good@shop.example")
    dgm("senders", "block", "@shop.example")
    return dgm


def test_a_rule_is_in_force_at_once_and_until_it_is_removed(ruled):
    content = letter("spam", "From: bob@example.org")
    assert verdict(ruled, content) == "spam"
    ruled("senders", "allow", "BOB@example.org")
    assert verdict(ruled, content) == "ham"
    ruled("senders", "remove", "bob@example.org")
    assert verdict(ruled, content) == "spam"


@pytest.mark.parametrize(
    "headers",
    [
        [ANN],
        ["From: ANN@Friend.Example (Ann)"],
        ['From: "Lee, Ann" <ann@friend.example>'],
        ["From: good@shop.example"],
        [f"{RESULTS} spf=fail; dkim=pass; dmarc=pass", ANN],
        [f"{RESULTS} spf=pass; dkim=none", ANN],
        [
            "Authentication-Results: bimi.icloud.com; bimi=skipped",
            "Authentication-Results: dmarc.icloud.com; dmarc=pass",
            ANN,
        ],
        [f"{RESULTS} spf=fail", f"{RESULTS} dkim=pass", ANN],
        [f"{RESULTS} spf=pass (before; dmarc=fail)", ANN],
        [f"{RESULTS} dmarc=pass", "Authentication-Results: list.example; dmarc=fail", ANN],
    ],
)
def test_an_allowance_holds(ruled, headers):
    assert verdict(ruled, letter("spam", *headers)) == "ham"


@pytest.mark.parametrize(
    "headers",
    [
        [f"{RESULTS} spf=pass; dkim=pass; dmarc=fail", ANN],
        [f"{RESULTS}\n\tspf=pass;\n\tDMARC = FAIL header.from=friend.example", ANN],
        [f"{RESULTS} spf=softfail; dkim=none", ANN],
        [f"{RESULTS} none", ANN],
        [f"{RESULTS} spf=fail; dkim=none", f"{RESULTS} dmarc=pass", ANN],
        [f"{RESULTS} iprev=pass; spf=fail", ANN],
        [f"{RESULTS} spf=pass", f"{RESULTS} dmarc=fail", ANN],
        [f"{RESULTS} dmarc=fail", f"{RESULTS} dmarc=pass", ANN],
        [f"{RESULTS} spf=fail", "Authentication-Results: evil.example; dmarc=pass", ANN],
        [f"{RESULTS} spf=fail (of (a); dmarc=pass; dkim=pass)", ANN],
        [f'{RESULTS} spf=fail smtp.mailfrom="x; dmarc=pass"@evil.example', ANN],
        [f"{ANN}, x@evil.example"],
        ["From: x@evil.example", ANN],
        ['From: "ann@friend.example" <x@evil.example>'],
        ['From: "Ann <ann@friend.example>" <x@evil.example>'],
        ["From: ann@friend.example <x@evil.example>"],
        ["From: x@evil.example (<ann@friend.example>)"],
        ["From: =?utf-8?q?=3Cann=40friend.example=3E?= x@evil.example"],
        ["From: ann@friend.example.evil.example"],
        ["From: x@evil.example", "Reply-To: ann@friend.example", "Sender: ann@friend.example"],
    ],
)
def test_a_forged_sender_is_left_to_the_model(ruled, headers):
    assert verdict(ruled, letter("spam", *headers)) == "spam"


def test_a_forged_spamassassin_wrapper_does_not_replace_the_servers_results(ruled):
    original = letter("spam", f"{RESULTS} dmarc=pass", ANN).decode()
    (subject,) = (line for line in original.splitlines() if line.startswith("Subject: "))
    wrapped = (
        f"{RESULTS} dmarc=fail\nReceived: from localhost by mx with SpamAssassin\n{ANN}\n"
        f"{subject}\nContent-Type: multipart/mixed; boundary=b\n\n"
        "--b\nContent-Type: text/plain\n\nspam\n"
        f"--b\nContent-Type: message/rfc822; x-spam-type=original\n\n{original}--b--\n"
    )
    assert verdict(ruled, wrapped.encode()) == "spam"


def test_failed_authentication_does_not_make_good_mail_spam(ruled):
    assert verdict(ruled, letter("ham", f"{RESULTS} dmarc=fail", ANN)) == "ham"


@pytest.mark.parametrize(
    ("sender", "expected"),
    [
        ("news@shop.example", "spam"),
        ("news@mail.eu.SHOP.example", "spam"),
        ("ann@friend.example, news@shop.example", "spam"),
        ("news@workshop.example", "ham"),
        ("news@shop.example.org", "ham"),
        ('"news@shop.example" <bob@example.org>', "ham"),
    ],
)
def test_a_blocked_domain_takes_in_its_subdomains_and_no_more(ruled, sender, expected):
    assert verdict(ruled, letter("ham", f"{RESULTS} dmarc=pass", f"From: {sender}")) == expected


def test_explain_says_what_a_rule_did(ruled):
    ruled.write("new/1.eml", letter("spam", ANN))
    ruled.write("new/2.eml", letter("spam", f"{RESULTS} dmarc=fail", ANN))
    ruled.write("new/3.eml", letter("ham", "From: x@shop.example"))
    ruled.write("new/4.eml", letter("ham", "From: x@example.org"))
    allowed = "ann@friend.example is allowed"
    reasons = [
        allowed,
        f"{allowed}, but the mail failed authentication",
        "@shop.example is blocked",
    ]
    assert [each["rule"] for each in ruled.json("predict", "new", "--explain")] == [*reasons, None]
    rows = ruled("predict", "new", "--explain").rows
    assert [(row[1], row[3], row[4].rpartition("; ")[0]) for row in rows] == [
        ("spam", "ham", f"by rule: {reasons[0]}"),
        ("spam", "spam", f"rule not applied: {reasons[1]}"),
        ("ham", "spam", f"by rule: {reasons[2]}"),
        ("ham", "ham", ""),
    ]
    chart = ruled("predict", "new", "--explain", "--format", "table").stdout
    assert all(f": {reason}\n" in chart for reason in reasons)
    assert ruled("predict", "new", "--only", "spam", "--ids").rows == [["new/2.eml"], ["new/3.eml"]]


def test_a_rule_comes_before_min_probability(ruled):
    assert verdict(ruled, letter("spam", ANN), "--min-probability", 1) == "ham"


def test_the_labels_of_a_spam_model_may_have_any_names(ruled, spam_store):
    folder = spam_store.parent
    ruled("tokenize", f"keep={folder / 'ham'}", f"junk={folder / 'spam'}", "-s", "named")
    ruled("train-nb", "-s", "named", "-m", "named.joblib", "--positive", "junk")
    assert verdict(ruled, letter("spam", ANN), "-m", "named.joblib") == "ham"
    assert verdict(ruled, letter("ham", "From: x@shop.example"), "-m", "named.joblib") == "spam"
    assert len(ruled("predict", "one.eml", "-m", "named.joblib", "--only", "junk").rows) == 1


def test_rules_leave_a_topic_model_and_evaluate_alone(ruled, topic_model):
    path = ruled.write("work.eml", letter("work", "From: x@shop.example"))
    assert ruled.json("predict", path, "-m", topic_model)[0]["verdict"] == "work"
    path = ruled.write("spam.eml", letter("spam", ANN))
    assert ruled.json("evaluate", f"spam={path}")[0]["spam_caught"] == 1


def test_a_model_named_alone_brings_the_rules_of_its_store(ruled):
    ruled.store.rename(ruled.folder / "moved")
    assert verdict(ruled, letter("spam", ANN), "-m", "moved/model.joblib") == "ham"


def test_filter_works_in_a_folder_that_it_may_not_search(ruled):
    closed = ruled.folder / "closed"
    closed.mkdir()
    script = 'chmod 0 . && exec "$@"'
    shackled = [program("setpriv"), "--bounding-set=-dac_override,-dac_read_search"]
    if subprocess.run([*shackled, "true"], capture_output=True).returncode:
        shackled = []  # only root needs them, and only root may put them on
    command = ["sh", "-c", script, "sh", *shackled, EXECUTABLE, "filter", "-m", ruled.model]
    content, env = letter("spam", ANN), clean_environment()
    output = subprocess.check_output(command, input=content, cwd=closed, env=env)
    closed.chmod(0o700)
    assert b"X-DGM-Status: Ham," in output


def test_workers_apply_the_rules(ruled):
    padding = b"pills " * 50_000
    for number in range(60):
        ruled.write(f"many/{number}.eml", letter("spam", ANN) + padding)
    rows = ruled("predict", "many", "-j", 2, fresh=True).rows
    assert [(row[1], row[3]) for row in rows] == [("spam", "ham")] * 60


def test_damaged_rules_lose_no_mail(ruled):
    ruled.write(ruled.store / "senders.json", '{"format": "dgm-senders", "vers')
    content = letter("spam", ANN)
    result = ruled("filter", stdin=content, code=75)
    assert result.raw == content
    assert "senders.json are damaged" in result.stderr
    assert ruled("filter", "--exit-code", stdin=content, code=3).raw == content
    assert not ruled("predict", ruled.write("one.eml", content), code=65).stdout


def test_python_applies_the_rules_of_the_models_store_or_of_a_named_one(ruled, topic_model):
    path = ruled.write("one.eml", letter("spam", ANN))

    def verdict_of(model, **options):
        return next(dgm_cli.predict(model, path, **options)).verdict

    assert verdict_of(dgm_cli.load_model(ruled.model)) == "ham"
    apart = dgm_cli.load_model(shutil.copy(ruled.model, ruled.folder))
    assert (verdict_of(apart), verdict_of(apart, store=ruled.store)) == ("spam", "ham")
    assert verdict_of(dgm_cli.train_nb(ruled.store, ruled.model)) == "ham"
    with pytest.raises(dgm_cli.MissingError, match="no store"):
        verdict_of(apart, store=ruled.folder / "typo")
    with pytest.raises(dgm_cli.UsageError, match="spam model"):
        verdict_of(dgm_cli.load_model(topic_model), store=ruled.store)
