"""`--base`: learning from a second store too, under the user's own labels."""

import shlex
import shutil
import zlib

import pytest

import dgm_cli
from dgm_cli.features import training_set
from tests.corpora import deliver
from tests.driver import ROOT
from tests.mail.maildirs import tree
from tests.training.mailboxes import Post

SHARED = "a\tapple pie\na\tapple tart\nb\tbean soup\nb\tbean stew\nb\tplum jam\nb\tplum jam\n"
TEXTBOOK = ("train-nb", "--kind", "multinomial")
FOOTER = "weekly offers from the garden shop, unsubscribe at any time by post or by telephone"
CLUB_FOOTER = "minutes of our chess club, which meets each Tuesday evening in the town library"


def facts(dgm, *options):
    return dgm.json("inspect", *options)[0]


@pytest.fixture
def shared(dgm):
    dgm("tokenize", dgm.write("shared.tsv", SHARED), "-s", "base")
    return dgm.folder / "base"


def test_the_model_is_that_of_one_store_with_our_labels(dgm, shared):
    ours = "A\tplum jam\nc\tcorn bread\nA\tapple pie\n"
    dgm("tokenize", dgm.write("ours.tsv", ours))
    before = tree(shared)
    summary = dgm(*TEXTBOOK, "--base", "base").stderr
    assert tree(shared) == before
    assert "The base gave 3 documents, and your store 3." in summary
    assert facts(dgm)["classes"] == {"A": 3, "b": 2, "c": 1}

    merged = ours + "A\tapple tart\nb\tbean soup\nb\tbean stew\n"
    dgm("tokenize", dgm.write("merged.tsv", merged), "-s", "merged")
    dgm(*TEXTBOOK, "-s", "merged")
    assert dgm("predict", "shared.tsv").rows == dgm("predict", "shared.tsv", "-s", "merged").rows


def test_a_document_without_a_label_overrules_nothing(dgm, shared):
    dgm("tokenize", dgm.write("ours.txt", "plum jam"))
    dgm("tokenize", dgm.write("theirs.txt", "nut loaf"), "-s", "base")
    dgm(*TEXTBOOK, "--base", "base")
    assert facts(dgm)["classes"] == {"a": 2, "b": 4}


def test_equal_ids_of_different_rows_are_no_match(dgm):
    for store, rows in {"base": "1,a,apple\n2,b,bean\n", "own": "1,b,soup\n2,a,bean\n"}.items():
        sheet = dgm.write(f"{store}.csv", "id,label,text\n" + rows)
        dgm("tokenize", sheet, "--id-column", "id", "-s", store)
    dgm(*TEXTBOOK, "--base", "base", "-s", "own")
    assert facts(dgm, "-s", "own")["classes"] == {"a": 2, "b": 1}


@pytest.mark.slow
@pytest.mark.parametrize("trainer", ["train-nb", "train-svm", "train-nn"])
def test_the_store_need_not_exist_and_the_printed_command_names_the_base(dgm, trainer):
    dgm("tokenize", dgm.write("shared.tsv", SHARED), "-s", "the base", "--stem", "english")
    dgm(trainer, "--base", "the base")
    found = facts(dgm)
    assert (found["base"], found["base_documents"]) == (str(dgm.folder / "the base"), 6)
    assert dgm("predict", stdin="apples").rows[0][1] == "a"
    dgm(*shlex.split(found["recipe"])[1:], "-m", "again.joblib")
    assert facts(dgm, "-m", "again.joblib") == found
    dgm("tokenize", dgm.write("ours.tsv", "a\tapples\n"), "--stem", "english")
    dgm(trainer, "--base", "the base")
    assert facts(dgm)["classes"] == {"a": 3, "b": 4}


def test_python_takes_a_base(dgm, shared):
    assert dgm_cli.train_nb(dgm.store, dgm.model, base=shared).labels == ("a", "b")


def test_forgetting_the_base_or_the_store_is_a_fault(dgm, shared):
    dgm("tokenize", dgm.write("ours.tsv", "a\tapple cake\nb\tbean salad\n"))
    assert not dgm(*TEXTBOOK, "-q").stderr
    assert not dgm(*TEXTBOOK, "-q", "--base", "base").stderr
    saved = dgm.model.read_bytes()
    mistyped = dgm(*TEXTBOOK, "--guard", "--base", "base", "-s", "typo", "-m", dgm.model, code=1)
    assert "only from the base" in mistyped.stderr
    assert f"Train with --base {shared}." in dgm(*TEXTBOOK, "--guard", code=1).stderr
    assert dgm.model.read_bytes() == saved
    assert f"Train with --base {shared}." in dgm(*TEXTBOOK, "-q").stderr


def test_evaluate_knows_the_base(dgm, shared):
    dgm("tokenize", dgm.write("ours.tsv", "a\tapple cake\n"))
    dgm(*TEXTBOOK, "--base", "base")
    assert dgm.json("evaluate", "--cv", 2)[0]["documents"] == 7
    assert dgm.json("evaluate", "shared.tsv")[0]["in_training"] == 6
    shutil.rmtree(shared)
    assert "serve as the base" in dgm("evaluate", "--cv", 2, code=66).stderr
    assert dgm.json("evaluate", "shared.tsv")[0]["in_training"] == 0


def test_a_base_that_cannot_serve_is_refused(dgm, shared):
    dgm("tokenize", dgm.write("ours.tsv", "a\tapple cake\nb\tbean salad\n"))
    dgm("tokenize", "shared.tsv", "--stem", "english", "-s", "stemmed")
    dgm("tokenize", dgm.write("t.csv", "x,y,label\n1,2,a\n3,4,b\n"), "--table", "-s", "table")
    dgm("tokenize", dgm.write("u.csv", "x,z,label\n1,2,a\n3,4,b\n"), "--table", "-s", "other")
    dgm("tokenize", dgm.write("note.txt", "no label"), "-s", "unlabelled")
    (dgm.folder / "link").symlink_to(dgm.store)
    next(shared.glob("segments/*.roster")).write_bytes(b"damaged")
    for arguments, code, complaint in [
        ("stemmed", 2, "differ in --stem"),
        ("table", 2, "holds text, and the base table holds table rows"),
        ("table -s other", 2, "table rows of x, z"),
        ("link", 2, "is the store itself"),
        ("missing", 66, "no store at missing to serve as the base"),
        ("missing -s new", 66, "no store at missing"),
        ("unlabelled", 65, "no labelled document"),
        ("base", 65, "cannot use the base base"),
    ]:
        assert complaint in dgm("train-svm", "--base", *arguments.split(), code=code).stderr
    assert not list(dgm.folder.rglob("*.joblib"))
    assert not (dgm.folder / "new").exists()


def test_a_base_of_the_first_release_is_read_as_it_is(dgm):
    release = ROOT / "tests/data/released/1"
    base = shutil.copytree(release / "stores/mail", dgm.folder / "base")
    before = tree(base)
    dgm("tokenize", f"spam={sorted(release.glob('inputs/mail/ham/**/*.*'))[0]}")
    dgm("train-svm", "--base", base)
    assert facts(dgm)["base_documents"] == 7
    assert tree(base) == before


def test_labels_that_end_the_spam_model_are_a_fault(dgm):
    dgm("tokenize", dgm.write("shared.tsv", "ham\tlunch\nspam\tpills\n"), "-s", "base")
    dgm("tokenize", dgm.write("ours.tsv", "good\tagenda\n"))
    assert "is no spam model" in dgm("train-svm", "-q", "--base", "base").stderr


def send_issues(post, maildir, kind, count, sender="news@shop.example", footer=FOOTER):
    """Issues of a newsletter whose words, but for its footer, are of that kind of mail."""
    for _ in range(count):
        _, _, rest = post.mail(f"{post.text(kind)[:100]}\n{footer}").partition(b"\n")
        deliver(maildir, zlib.crc32(rest), f"From: {sender}\n".encode() + rest)


@pytest.fixture(scope="module")
def firm(dgm_in):
    """A base with one newsletter as spam and another as good mail, and their next issues."""
    dgm, post = dgm_in("firm"), Post()
    post.send(dgm.folder / "ham", "ham", 300)
    post.send(dgm.folder / "spam", "spam", 150)
    for folder, count in (("spam", 40), ("next-offers", 10)):
        send_issues(post, dgm.folder / folder, "spam", count)
    for folder, count in (("ham", 40), ("next-club", 10)):
        send_issues(post, dgm.folder / folder, "ham", count, "club@town.example", CLUB_FOOTER)
    post.send(dgm.folder / "next-ham", "ham", 30)
    post.send(dgm.folder / "next-spam", "spam", 30)
    dgm("tokenize", "ham=ham", "spam=spam")
    return dgm


def verdicts(dgm, firm, folder):
    return [row[3] for row in dgm("predict", firm.folder / folder).rows]


@pytest.mark.slow
@pytest.mark.parametrize("trainer", ["train-svm", "train-nb"])
def test_a_few_corrections_win_over_many_mails_of_the_base(dgm, firm, trainer):
    dgm(trainer, "--base", firm.store)
    assert set(verdicts(dgm, firm, "next-offers")) == {"spam"}
    assert set(verdicts(dgm, firm, "next-club")) == {"ham"}

    post = Post(1)
    send_issues(post, dgm.folder / "ham", "spam", 1)
    send_issues(post, dgm.folder / "spam", "ham", 2, "club@town.example", CLUB_FOOTER)
    dgm("tokenize", "ham=ham", "spam=spam")
    assert not dgm(trainer, "--base", firm.store, "-q", "--guard").stderr
    assert facts(dgm)["base_relabelled"] == 80
    assert "spam" not in verdicts(dgm, firm, "next-offers") + verdicts(dgm, firm, "next-ham")
    assert "ham" not in verdicts(dgm, firm, "next-club") + verdicts(dgm, firm, "next-spam")
    tested = dgm.json("evaluate", "--cv", 3)[0]
    assert (tested["ham_documents"], tested["spam_documents"]) == (341, 192)

    dgm(trainer, "--base", firm.store, "--trust-labels")
    assert facts(dgm)["base_relabelled"] == 0


@pytest.mark.parametrize(("kind", "count", "is_forged"), [("spam", 5, True), ("ham", 1, False)])
def test_forgeries_or_one_stray_in_junk_do_not_cost_a_senders_mail(
    dgm, firm, kind, count, is_forged
):
    footer = "" if is_forged else CLUB_FOOTER
    send_issues(Post(1), dgm.folder / "spam", kind, count, "club@town.example", footer)
    dgm("tokenize", "spam=spam")
    dgm("train-svm", "--base", firm.store)
    assert facts(dgm)["base_relabelled"] == 0
    assert "spam" not in verdicts(dgm, firm, "next-club")


@pytest.mark.parametrize("is_streamed", [False, True])
def test_the_base_sets_none_of_our_mail_aside(dgm, firm, monkeypatch, is_streamed):
    Post(1).send(dgm.folder / "ham", "spam", 6)
    dgm("tokenize", "ham=ham")
    shutil.copytree(firm.store, dgm.folder / "merged")
    dgm("tokenize", "ham=ham", "-s", "merged")
    if is_streamed:
        monkeypatch.setattr(training_set, "_MOST_IN_MEMORY", 0)
        monkeypatch.setattr(training_set, "FULL_WEIGHT", 30_000)

    def ours_set_aside(store, **options):
        dgm_cli.train_svm(store, store / "model.joblib", **options)
        rows = dgm("inspect", "--set-aside", "-s", store).rows
        return [id for id, *_ in rows if id.startswith("ham/cur/100000")]

    assert ours_set_aside(dgm.folder / "merged")
    assert not ours_set_aside(dgm.store, base=firm.store)


def test_our_own_mail_may_still_tell_against_a_label(dgm, firm):
    post = Post(1)
    post.send(dgm.folder / "ham", "ham", 400)
    post.send(dgm.folder / "spam", "spam", 120)
    hidden = {path.name for path in post.send(dgm.folder / "ham", "spam", 10)}
    dgm("tokenize", "ham=ham", "spam=spam")
    dgm("train-svm", "--base", firm.store)
    found = {row[0].rpartition("/")[2] for row in dgm("inspect", "--set-aside").rows}
    assert len(found & hidden) >= 5
