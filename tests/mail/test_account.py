"""`tokenize --account`, and what `LABEL=PATH` says when it meets an account."""

import gzip
import re

import pytest

from tests.driver import ROOT, Dgm
from tests.mail import accounts
from tests.mail.accounts import (
    LAYOUTS,
    OTHER_LAYOUTS,
    folders,
    letter,
    maildir,
    maildir_plus_plus,
    mbox,
    sibling_maildirs,
    takeout,
    thunderbird,
)
from tests.mail.maildirs import Maildir, labels, mail, tree

TAKEOUT = ROOT / "tests" / "data" / "mail-field" / "takeout.mbox"


@pytest.fixture
def dgm(tmp_path, saboteur):
    return Dgm(tmp_path, saboteur)


@pytest.fixture
def root(tmp_path):
    return tmp_path / "account"


def taken_as(result):
    """What the command says that it took each folder for."""
    rows = re.findall(r"(?m)^  (\S+) +(.+?)(?:: \d+ mails?)?(?: \(.*\))?$", result.stderr)
    return {name: use for use, name in rows}


def one_mail_in(*names):
    return {name: [mail("ham")] for name in names}


@pytest.mark.parametrize(
    ("layout", "inbox", "junk"),
    [(maildir_plus_plus, ".", ".Junk"), (sibling_maildirs, "INBOX", "Junk")],
)
def test_three_commands_sort_the_inbox(dgm, root, layout, inbox, junk):
    layout(root, folders(40))
    inbox, junk = Maildir(root / inbox), Maildir(root / junk)
    spam, good = mail("spam"), mail("ham")
    known_spam, known_good = junk.contents(), inbox.contents()
    inbox.deliver(spam), inbox.deliver(good)
    directories = {path for path in root.rglob("*") if path.is_dir()}

    dgm("tokenize", "--account", root)
    dgm("train-nb")
    dgm("sort", inbox)

    assert junk.contents() == sorted([*known_spam, spam])
    assert inbox.contents() == sorted([*known_good, good])
    assert {path for path in root.rglob("*") if path.is_dir()} == directories


@pytest.mark.parametrize("layout", OTHER_LAYOUTS)
def test_two_commands_train_a_model(dgm, root, layout):
    dgm("tokenize", "--account", layout(root, folders(40)))
    dgm("train-nb")

    for kind in ("ham", "spam"):
        assert dgm.json("predict", stdin=mail(kind))[0]["verdict"] == kind


@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout_gives_the_same_store(dgm, root, tmp_path, layout):
    content = folders()
    account = layout(root, content)
    before = tree(root)

    result = dgm("tokenize", "--account", account)

    assert "warning" not in result.stderr
    assert tree(root) == before
    assert labels(dgm) == {"ham": 8, "spam": 3}
    assert dgm("senders", "list").rows == [["ann@friends.example", "allow", "written to"]]
    said = {
        name.replace(".", "/").replace("Spam", "Junk"): use
        for name, use in taken_as(result).items()
    }
    assert said == {
        **dict.fromkeys(["INBOX", "Lists", "Lists/Python"], "ham"),
        "Junk": "spam",
        "Sent": "sent",
        "Trash": "skipped",
        "Drafts": "skipped",
    }
    assert dgm("tokenize", "--account", account, "-q").stderr == ""
    other = maildir_plus_plus(tmp_path / "other", content)
    assert "0 added, 0 relabelled, 11 known" in dgm("tokenize", "--account", other).stderr


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_correction_is_followed(dgm, root, tmp_path, layout):
    content = folders()
    dgm("tokenize", "--account", layout(root, content))
    content["Junk"].append(content["INBOX"].pop())

    result = dgm("tokenize", "--account", layout(tmp_path / "later", content))

    assert "0 added, 1 relabelled" in result.stderr
    assert labels(dgm) == {"ham": 7, "spam": 4}


def test_what_sort_filed_waits_until_it_is_seen(dgm, root):
    maildir_plus_plus(root, folders(40))
    dgm("tokenize", "--account", root)
    dgm("train-nb")
    Maildir(root).deliver(spam := mail("spam"))
    dgm("sort", root, "--to", ".Caught")

    result = dgm("tokenize", "--account", root)
    assert "give --junk-folder Caught" in result.stderr
    assert taken_as(result)["Caught"] == "skipped"
    assert "warning" not in dgm("tokenize", "--account", root, "--junk-folder", "Caught").stderr
    assert labels(dgm)["spam"] == 40

    (Maildir(root) / ".Caught").mark(spam, "S")
    dgm("tokenize", "--account", root, "--junk-folder", "Caught")
    assert labels(dgm) == {"ham": 82, "spam": 41}


def test_a_sort_that_was_undone_leaves_a_good_folder_good(dgm, root):
    dgm("tokenize", "--account", maildir_plus_plus(root, folders(40)))
    dgm("train-nb")
    Maildir(root).deliver(mail("spam"))
    dgm("sort", root, "--to", ".Lists")
    dgm("undo", root)

    assert taken_as(dgm("tokenize", "--account", root))["Lists"] == "ham"


def test_sort_uses_the_junk_folder_that_tokenize_found(dgm, root):
    content = folders(40)
    content["Spam"] = content.pop("Junk")
    dgm("tokenize", "--account", maildir_plus_plus(root, content))
    dgm("train-nb")
    Maildir(root).deliver(spam := mail("spam"))

    assert dgm("sort", root, "-q").stderr == ""
    assert spam in Maildir(root / ".Spam").contents()


def test_the_rescue_of_junk_that_sort_did_not_file_is_respected(dgm, root):
    rescued, later = (letter("spam", "bob@shop.example") for _ in range(2))
    content = folders(40)
    content["Junk"].append(rescued)
    dgm("tokenize", "--account", maildir_plus_plus(root, content))
    dgm("train-nb")
    inbox, junk = Maildir(root), Maildir(root / ".Junk")
    junk.move(rescued, inbox, "S")
    inbox.deliver(later)
    inbox.deliver(again := content["Junk"][0], "")

    dgm("sort", root)

    assert {rescued, later} <= set(inbox.contents())
    assert again not in inbox.contents()
    assert "1 relabelled" in dgm("tokenize", "--account", root).stderr
    dgm("log", root), dgm("status", root)


def test_sent_mail_is_not_learned_through_gmails_all_mail(dgm, root):
    sent, good = letter("ham", "you@example.org", "ann@friends.example"), mail("ham")
    content = {"[Gmail]/All Mail": [sent, good], "[Gmail]/Sent Mail": [sent], "INBOX": []}

    for _ in range(2):
        dgm("tokenize", "--account", sibling_maildirs(root, content))
        assert labels(dgm) == {"ham": 1}


@pytest.mark.parametrize(
    ("directory", "name", "use"),
    [
        (".Spam", "Spam", "spam"),
        (".INBOX.Junk E-mail", "INBOX.Junk E-mail", "spam"),
        (".Courrier ind&AOk-sirable", "Courrier indésirable", "spam"),
        (".&V4NXPpCuTvY-", "垃圾邮件", "spam"),
        (".Спам", "Спам", "spam"),
        (".Junk-1", "Junk-1", "spam"),
        (".sent-mail-jan-2019", "sent-mail-jan-2019", "sent"),
        (".Clients.Bin", "Clients.Bin", "ham"),
        (".Junk.2025", "Junk.2025", "spam"),
        ("[Gmail]/Spam", "[Gmail]/Spam", "spam"),
        ("[Google Mail].Spam", "[Google Mail].Spam", "spam"),
        (".Junk.Not spam", "Junk.Not spam", "ham"),
        (".Lists.SpamAssassin", "Lists.SpamAssassin", "ham"),
        (".R&D-team", "R&D-team", "ham"),
        ("[Gmail]/All Mail", "[Gmail]/All Mail", "ham"),
        (".Lists.Spam", "Lists.Spam", "skipped"),
        (".Old spam", "Old spam", "skipped"),
        (".Unsure", "Unsure", "skipped"),
        (".Deleted Items.Project", "Deleted Items.Project", "skipped"),
        (".Entwu\u0308rfe", "Entwürfe", "skipped"),
        (".Gesendete Objekte", "Gesendete Objekte", "sent"),
        (".Archive.Sent", "Archive.Sent", "sent"),
    ],
)
def test_folders_are_known_by_many_names(dgm, root, directory, name, use):
    maildir(root, []), maildir(root / directory, [mail("ham")])

    result = dgm("tokenize", "--account", root, "--print")

    assert taken_as(result) == {"INBOX": "ham", name: use}
    assert [row[1] for row in result.rows] == ([use] if use in ("ham", "spam") else [])


def test_the_path_may_hold_several_accounts(dgm, root):
    thunderbird(root / "ImapMail" / "imap.example.org", folders())
    sibling_maildirs(root / "gmail", one_mail_in("INBOX", "[Gmail]/Spam", "[Gmail]/Trash"))

    maildir_plus_plus(root / "work", folders())

    dgm("tokenize", "--account", root)

    assert labels(dgm) == {"ham": 17, "spam": 7}


def test_an_alias_of_a_folder_is_read_once(dgm, root):
    maildir_plus_plus(root, folders())
    (root / ".Filtered").symlink_to(".Junk")
    (root / ".Loop").symlink_to(".")

    assert "warning" not in dgm("tokenize", "--account", root).stderr
    assert labels(dgm) == {"ham": 8, "spam": 3}


def test_a_folder_that_thunderbird_has_not_downloaded_is_named(dgm, root):
    thunderbird(root, folders())
    (root / "Junk").unlink()

    assert "Junk (not downloaded" in dgm("tokenize", "--account", root).stderr


@pytest.mark.parametrize("layout", LAYOUTS)
def test_options_correct_the_choice(dgm, root, layout):
    account = layout(root, folders() | {"Rubbish": [mail("spam")]})
    dgm("tokenize", "--account", account)

    dgm("tokenize", "--account", account, "--junk-folder", "rubbish")
    assert labels(dgm) == {"ham": 8, "spam": 4}

    options = ["--skip-folder", "Lists", "--junk-folder", ".Lists.Python", "-s", "other"]
    dgm("tokenize", "--account", account, *options)
    assert labels(dgm, "-s", "other") == {"ham": 7, "spam": 4}


@pytest.mark.parametrize("layout", [maildir_plus_plus, takeout])
@pytest.mark.parametrize("flag", ["--junk-folder", "--skip-folder"])
def test_a_mistyped_folder_changes_nothing(dgm, root, layout, flag):
    dgm("tokenize", "ham=-", stdin=mail("ham"))

    result = dgm("tokenize", "--account", layout(root, folders()), flag, "Rubish", code=2)

    assert f"{flag} Rubish: the account has no such folder" in result.stderr
    assert "Lists" in result.stderr.splitlines()[-1]
    assert labels(dgm) == {"ham": 1}


@pytest.mark.parametrize(
    "option", [["--by-folder"], ["--junk-folder", "a"], ["--skip-folder", "a"]]
)
def test_its_options_need_an_account(dgm, inbox, option):
    assert "Add --account" in dgm("tokenize", f"ham={inbox}", *option, code=2).stderr


def test_a_source_that_is_given_too_keeps_its_label(dgm, root):
    maildir_plus_plus(root, folders() | {"Lists/Spam": [mail("ham")]})

    result = dgm("tokenize", "--account", root, f"ham={root}/.Lists.Spam", f"spam={root}/.Trash")

    assert "warning" not in result.stderr
    assert labels(dgm) == {"ham": 9, "spam": 4}


def test_what_is_no_account_is_refused(dgm, root):
    dgm.write("papers/notes.txt", "From the top\n")
    dgm.write("loose/inbox/1.eml", mail("ham"))
    dgm.write("saved.mbox", mbox([mail("ham"), mail("ham")]))
    maildir_plus_plus(root, folders())

    for path in ("papers", "loose", "papers/notes.txt"):
        assert "no mail folder" in dgm("tokenize", "--account", path, code=65).stderr
    for path in ("saved.mbox", root / ".Junk"):
        assert "is one folder" in dgm("tokenize", "--account", path, code=65).stderr
    assert "does not exist" in dgm("tokenize", "--account", "nowhere", code=66).stderr
    assert not dgm.store.exists()


@pytest.mark.parametrize(
    ("names", "advice"), [([], "into a folder called Junk"), (["Spam"], "into Spam")]
)
def test_without_junk_it_says_how_to_begin(dgm, root, names, advice):
    maildir_plus_plus(root, one_mail_in("INBOX") | {name: [] for name in names})

    (warning,) = dgm("tokenize", "--account", root, "-q").stderr.splitlines()

    assert advice in warning
    assert labels(dgm) == {"ham": 1}


def test_an_inbox_alone_points_to_the_account(dgm, root):
    sibling_maildirs(root, folders())

    assert f"Give --account {root}." in dgm("tokenize", "--account", root / "INBOX").stderr


@pytest.mark.parametrize(
    ("header", "label"),
    [
        ("Archived,Category Updates", "ham"),
        ("Trash,Spam", "spam"),
        ('Inbox,"Spam, eggs"', None),
        ("Inbox,Bulk,Templates", "ham"),
        ('Inbox,"Lists/Eggs, Spam and more"', "ham"),
        ("Category Promotions,Unread,\n Spam", "spam"),
        ("=?UTF-8?B?5Z6D5Zy+6YKu5Lu2?=", "spam"),
        ("Papierkorb,=?UTF-8?Q?Ge=C3=B6ffnet?=", None),
        ("Inbox,Sent", None),
        ("Chat", None),
        ("Spam\nX-Gmail-Labels: Inbox", "spam"),
    ],
)
def test_gmail_labels_decide_mail_by_mail(dgm, header, label):
    path = dgm.write("all.mbox", mbox([letter("ham", headers=f"X-Gmail-Labels: {header}\n")]))

    rows = dgm("tokenize", "--account", path, "--print").rows

    assert [row[1] for row in rows] == ([label] if label else [])


def test_gmails_export_is_found_in_its_folder_and_compressed(dgm, root):
    dgm.write("account/Takeout/Mail/all.mbox.gz", gzip.compress(TAKEOUT.read_bytes()))
    dgm.write("account/Takeout/Mail/User Settings/Filters.json", "{}")

    dgm("tokenize", "--account", root)

    assert labels(dgm) == {"ham": 2, "spam": 1}


@pytest.mark.parametrize("ending", [b"\n", b"\r"])
def test_gmails_export_may_have_other_line_ends(dgm, ending):
    dgm(
        "tokenize",
        "--account",
        dgm.write("all.mbox", ending.join(TAKEOUT.read_bytes().splitlines())),
    )

    assert labels(dgm) == {"ham": 2, "spam": 1}


def test_a_folder_outranks_the_gmail_labels_of_mail_that_was_imported(dgm, root):
    rescued = letter("ham", headers="X-Gmail-Labels: Spam\n")
    thunderbird(root, {"Inbox": [rescued], "Junk": [mail("spam")]})

    assert "warning" not in dgm("tokenize", "--account", root).stderr
    assert labels(dgm) == {"ham": 1, "spam": 1}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_by_folder_keeps_the_inbox_as_a_label(dgm, root, layout):
    dgm("tokenize", "--account", layout(root, folders()), "--by-folder")

    found = {name.replace(".", "/").replace("Spam", "Junk"): n for name, n in labels(dgm).items()}
    assert found == {"INBOX": 6, "Junk": 3, "Lists": 1, "Lists/Python": 1}


def test_by_folder_files_topics_and_leaves_unrelated_mail(dgm, root):
    kinds = {"INBOX": "ham", "Work": "work", "Family": "family"}
    maildir_plus_plus(root, {name: [mail(kind) for _ in range(20)] for name, kind in kinds.items()})
    dgm("tokenize", "--account", root, "--by-folder")
    dgm("train-nb")
    inbox = Maildir(root)
    inbox.deliver(work := mail("work")), inbox.deliver(unrelated := mail("ham"))

    dgm("sort", root, "--route", "Work=.Work", "--route", "Family=.Family")

    assert work in (inbox / ".Work").contents()
    assert unrelated in inbox.contents()


def test_by_folder_takes_a_topic_over_gmails_inbox_and_views(dgm, root):
    work, other = mail("work"), mail("ham")
    content = {"INBOX": [work, other], "Work": [work], "[Gmail]/All Mail": [work, other]}

    result = dgm("tokenize", "--account", sibling_maildirs(root, content), "--by-folder", "-q")

    assert result.stderr == ""
    assert labels(dgm) == {"INBOX": 1, "Work": 1}


def test_by_folder_does_not_relabel_a_spam_store(dgm, root):
    dgm("tokenize", "--account", maildir_plus_plus(root, folders()))

    assert "--store" in dgm("tokenize", "--account", root, "--by-folder", code=2).stderr
    assert labels(dgm) == {"ham": 8, "spam": 3}


def test_a_store_of_topics_is_not_relabelled_either(dgm, root):
    dgm("tokenize", "--account", maildir_plus_plus(root, folders()), "--by-folder")

    assert "Add --by-folder" in dgm("tokenize", "--account", root, code=2).stderr


def test_somebody_who_leans_on_a_base_needs_no_junk(dgm, root, spam_store):
    dgm("tokenize", "--account", maildir_plus_plus(root, one_mail_in("INBOX")))
    dgm("train-nb", "--base", spam_store)

    assert dgm("tokenize", "--account", root, "-q").stderr == ""


def test_a_label_says_which_subfolders_it_leaves_out(dgm, root):
    maildir_plus_plus(root, folders() | {"Empty": []})
    sources = [f"ham={root}", f"spam={root}/.Junk"]

    note = dgm("tokenize", *sources).stderr.splitlines()[0]

    assert "5 subfolders that this does not read: Drafts, Lists, Lists.Python, Sent, Trash" in note
    assert "--account" in note
    assert labels(dgm) == {"ham": 6, "spam": 3}
    assert dgm("tokenize", *sources, "-q").stderr == ""


def test_a_thunderbird_folder_says_so_too(dgm, root):
    thunderbird(root, folders())

    assert "does not read: Python" in dgm("tokenize", f"ham={root}/Lists").stderr


@pytest.mark.parametrize("option", ["-q", "--print"])
def test_a_label_warns_of_gmails_spam_under_it(dgm, option):
    result = dgm("tokenize", f"ham={TAKEOUT}", option)

    assert "1 mail that X-Gmail-Labels marks as spam" in result.stderr
    assert "--account" in result.stderr


@pytest.mark.parametrize("layout", [sibling_maildirs, accounts.apple_export])
def test_a_label_warns_of_a_junk_folder_under_it(dgm, root, layout):
    result = dgm("tokenize", f"ham={layout(root, folders())}", "-q")

    assert "3 mails of the folder Junk" in result.stderr
