import fcntl
import gzip
import os
import shutil
import time

import pytest

from tests.driver import run_bound_by_permissions
from tests.mail.maildirs import DAY, WORDS, Maildir, mail, tree
from tests.terminal import on_terminal


def test_spam_is_moved_and_ham_is_left_untouched(dgm, inbox, junk):
    ham, spam = mail("ham"), mail("spam")
    kept, sent = inbox.deliver(ham), inbox.deliver(spam)
    result = dgm("sort", inbox)
    assert result.rows == [[str(sent), "spam", str(junk)]]
    assert (inbox.files(), junk.contents()) == ([kept], [spam])
    assert sorted(os.listdir(junk)) == ["cur", "maildirfolder", "new", "tmp"]


@pytest.mark.parametrize("far", [False, True])
def test_a_move_keeps_what_servers_rely_on(dgm, inbox, junk, far, request):
    if far:
        junk = Maildir(request.getfixturevalue("other_file_system") / "Junk")
    read, unread = mail("spam"), mail("spam")
    original = inbox.deliver(read, "PS", ",S=300,W=306,U=17,FMD5=7e33", date=1_000_000_000.5)
    original.chmod(0o640)
    inbox.deliver(unread)
    names = {original.name.split(",")[0]}
    for command, folder in [(["sort", "--to", junk], junk), (["undo"], inbox)]:
        dgm(*command, inbox)
        path = folder.find(read)
        unique, rest = path.name.split(",", 1)
        assert (path.parent.name, rest) == ("cur", "S=300,W=306:2,PS")
        assert (path.stat().st_mtime, path.stat().st_mode & 0o777) == (1_000_000_000.5, 0o640)
        assert unique not in names
        names.add(unique)
        assert folder.find(unread).parent.name == "new"
        assert ":" not in folder.find(unread).name
        assert len(inbox.files() + junk.files()) == 2


def test_keywords_are_translated_or_dropped_and_undo_restores_them(dgm, inbox, junk):
    (inbox.path / "dovecot-keywords").write_text("0 $Label1\n1 Receipt\n")
    (junk.create().path / "dovecot-keywords").write_text("0 Junk\n1 Other\n2 receipt\n")
    inbox.deliver(spam := mail("spam"), "Sab")
    dgm("sort", inbox)
    assert junk.find(spam).name.endswith(":2,Sc")
    dgm("undo", inbox)
    assert inbox.find(spam).name.endswith(":2,Sab")


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can create files for another user")
def test_what_root_creates_belongs_to_the_owner(dgm, inbox, other_file_system):
    inbox.deliver(mail("spam"))
    inbox.deliver(mail("ham"))
    for path in [inbox.path, other_file_system, *inbox.path.rglob("*")]:
        os.chown(path, 4321, 8765)
    dgm("sort", inbox, "--to", ".Junk", "--route", f"ham={other_file_system}/Good")
    created = [*inbox.path.rglob("*"), *other_file_system.rglob("*")]
    assert not inbox.files()
    assert {(path.stat().st_uid, path.stat().st_gid) for path in created} == {(4321, 8765)}


@pytest.mark.parametrize("ending", [":2,F", ":2,RS", ":2,ST", ";2,F"])
def test_mail_that_the_user_has_dealt_with_stays(dgm, inbox, ending):
    (inbox.path / "cur" / f"1.host{ending}").write_bytes(mail("spam"))
    assert dgm("sort", inbox).rows == dgm("sort", inbox, "--rescore").rows == []
    assert len(inbox.files()) == 1


def test_each_message_is_judged_once_unless_rescored(dgm, inbox, junk):
    inbox.deliver(old := mail("ham"))
    dgm("sort", inbox)
    dgm("tokenize", "-s", "swapped", *swapped_sources(dgm))
    dgm("train-nb", "-s", "swapped", "-m", dgm.model)
    inbox.mark(old, "S")
    assert dgm("sort", inbox).rows == []
    inbox.move(old, inbox)
    inbox.deliver(new := mail("ham"))
    dgm("sort", inbox)
    assert junk.contents() == [new]
    dgm("sort", inbox, "--rescore")
    assert junk.contents() == sorted([old, new])


def swapped_sources(dgm):
    for label, kind in [("spam", "ham"), ("ham", "spam")]:
        folder = Maildir(dgm.folder / label).create()
        for _ in range(100):
            folder.deliver(mail(kind), "S")
        yield f"{label}={folder}"


def test_a_sort_with_nothing_new_reads_no_mail_and_writes_nothing(dgm, inbox):
    inbox.deliver(ham := mail("ham"))
    dgm("sort", inbox)
    inbox.mark(ham, "S").write_bytes(mail("spam"))  # which only reading could notice
    journal = (inbox.path / "dgm-journal").read_bytes()
    result = dgm("sort", "-q", inbox)
    assert (result.stdout, result.stderr) == ("", "")
    assert (inbox.path / "dgm-journal").read_bytes() == journal


def moved(inbox, junk, spam, original):
    inbox.path.joinpath("cur", "9.client:2,").write_bytes(spam.replace(b"\n", b"\r\n"))
    junk.find(spam).unlink()


def moved_to_its_old_name(inbox, junk, spam, original):
    junk.find(spam).rename(original)


def moved_under_our_name(inbox, junk, spam, original):
    shutil.move(junk.find(spam), inbox.path / "new")


def copied_with_its_date(inbox, junk, spam, original):
    shutil.copy2(junk.find(spam), inbox.path / "new" / "9.client")


def copied_and_trashed(inbox, junk, spam, original):
    inbox.deliver(spam)
    junk.mark(spam, "T")


def brought_by_a_synchroniser(inbox, junk, spam, original):
    inbox.deliver(b"X-TUID: abcdefghijkl\n" + spam, fields=",U=9")


@pytest.mark.parametrize(
    "rescue",
    [
        moved,
        moved_to_its_old_name,
        moved_under_our_name,
        copied_with_its_date,
        copied_and_trashed,
        brought_by_a_synchroniser,
    ],
)
def test_mail_that_was_moved_back_is_never_moved_again(dgm, inbox, junk, rescue):
    original = inbox.deliver(spam := mail("spam"), date=time.time() - DAY)
    dgm("sort", inbox)
    rescue(inbox, junk, spam, original)
    assert dgm("sort", inbox, "--rescore").rows == dgm("sort", inbox).rows == []
    inbox.deliver(spam)
    assert dgm("sort", inbox, "--rescore").rows == []
    assert len(inbox.files()) == 2


def test_copies_of_a_spam_are_all_moved_and_all_put_back(dgm, inbox, junk):
    first = inbox.deliver(spam := mail("spam"), date=time.time() - DAY)
    inbox.deliver(spam, "S", date=time.time() - DAY)
    (inbox.path / "cur" / f"{first.name}:2,").write_bytes(namesake := mail("spam"))
    dgm("sort", inbox)
    inbox.deliver(spam)
    dgm("sort", inbox)
    assert junk.contents() == sorted([spam, spam, spam, namesake])
    dgm("undo", inbox, "--since", "1h")
    assert inbox.contents() == sorted([spam, spam, spam, namesake])


def test_a_dry_run_writes_nothing_and_names_the_real_moves(dgm, inbox):
    inbox.deliver(mail("spam"))
    for command in ("sort", "undo"):
        before = tree(inbox)
        planned = dgm(command, inbox, "--dry-run").rows
        assert tree(inbox) == before
        assert planned == dgm(command, inbox).rows != []


def test_older_mail_is_left_for_a_later_sort(dgm, inbox, junk):
    inbox.deliver(old := mail("spam"), date=time.time() - 8 * DAY)
    inbox.deliver(mail("spam"), date=time.time() - 6 * DAY)
    dgm("sort", inbox, "--newer-than", "7d")
    assert inbox.contents() == [old]
    dgm("sort", inbox)
    assert inbox.contents() == []


def test_any_model_files_mail_by_topic(dgm, inbox, topic_model):
    work, family, sport = (mail(kind) for kind in ("work", "family", "体育"))
    vague = mail("work", "meeting garden")
    for message in (work, family, sport, vague):
        inbox.deliver(message)
    routes = ["--route", "Work=Work", "--route", "体育=.台北.日本語", "--unsure-to", "R&D"]
    dgm("sort", inbox, "-m", topic_model, *routes, "--min-probability", "0.9")
    assert inbox.contents() == [family]
    assert (inbox / ".Work").contents() == [work]
    assert (inbox / ".&U,BTFw-.&ZeVnLIqe-").contents() == [sport]  # RFC 3501's own example
    assert (inbox / ".R&-D").contents() == [vague]


def test_a_folder_for_unsure_mail_is_warned_of_if_none_can_be(dgm, inbox, topic_model):
    sort = "sort", "-q", inbox, "--unsure-to", ".Unsure"
    topics = "-m", topic_model, "--route", "work=.Work"
    assert "--unsure-to has no effect" in dgm(*sort, *topics).stderr
    assert dgm(*sort, *topics, "--min-probability", "0.9").stderr == dgm(*sort).stderr == ""
    routed = dgm("sort", "-q", inbox, *topics, "--route", "unsure=.Unsure")
    assert "--route unsure has no effect" in routed.stderr


def test_a_probability_that_every_mail_reaches_is_warned_of(dgm, inbox, topic_model):
    for command in (["sort", "-q", inbox, "--route", "unsure=.Unsure"], ["filter"]):
        even = *command, "--min-probability", "0.5"
        assert "--min-probability 0.5 has no effect" in dgm(*even, stdin=mail("ham")).stderr
        assert dgm(*even, "-m", topic_model, stdin=mail("ham")).stderr == ""  # of three labels


@pytest.mark.parametrize(
    ("name", "folder"),
    [
        ("Maildir/.New/", "Maildir/.New"),
        ("Plain", "Maildir/Plain"),
        ("../Sibling", "Sibling"),
        (".Müll", "Maildir/.Müll"),
    ],
)
def test_folders_are_found_as_users_write_them(dgm, inbox, name, folder):
    for existing in ("Plain", "../Sibling", ".Müll"):
        (inbox / existing).create()
    inbox.deliver(spam := mail("spam"))
    dgm("sort", "Maildir", "--to", name)
    assert Maildir(dgm.folder / folder).contents() == [spam]


@pytest.mark.parametrize(
    "options",
    [
        *(["--to", name] for name in ("", ".", "..", "../x", "a/b", "a\nb", ".a..b", "INBOX")),
        ["--to", "Maildir/../Maildir"],
        ["--to", "{inbox}/cur/x"],
        ["--to", "{inbox}/mbox"],
        ["--to", "{inbox}/.."],
        ["--route", "spam"],
        ["--route", "eggs=.Eggs"],
        ["--route", "spam=.A", "--to", ".B"],
        ["-m", "{topics}"],
        ["-m", "{topics}", "--to", ".Junk"],
    ],
    ids=" ".join,
)
def test_wrong_options_move_nothing(dgm, inbox, topic_model, options):
    inbox.deliver(mail("spam"))
    (inbox.path / "mbox").write_bytes(b"From a@example.org Mon Jan  1 00:00:00 2024\n")
    before = tree(dgm.folder)
    options = [option.format(inbox=inbox, topics=topic_model) for option in options]
    assert dgm("sort", inbox, *options, code=2).stderr.count("\n") == 1
    assert tree(dgm.folder) == before


def test_only_a_maildir_is_sorted_and_only_with_a_model(dgm, inbox):
    mbox = dgm.write("mbox", b"From a@example.org Mon Jan  1 00:00:00 2024\n" + mail("spam"))
    before = tree(dgm.folder)
    assert "not a Maildir" in dgm("sort", mbox, code=2).stderr
    dgm("sort", "absent", code=66)
    dgm("undo", "absent", code=66)
    dgm("sort", inbox, "-m", "absent", code=66)
    assert tree(dgm.folder) == before


def test_bad_files_are_named_once_and_never_moved(dgm, inbox, junk):
    nested = "".join(f"Content-Type: multipart/mixed; boundary={n}\n\n--{n}\n" for n in range(102))
    binary = b"\x89PNG\0\xff " + WORDS["spam"].encode()
    bad = [inbox.deliver(content) for content in (b"", binary, nested.encode(), mail("spam"))]
    os.truncate(bad[-1], (256 << 20) + 1)
    bad += [inbox.path / "new" / name for name in ("fifo", "folder", "link")]
    os.mkfifo(bad[-3])
    bad[-2].mkdir()
    bad[-1].symlink_to(os.path.relpath(dgm.write("elsewhere", mail("spam")), bad[-1].parent))
    inbox.deliver(cut := mail("spam")[:-60])
    dgm("sort", inbox, "--strict", code=65)
    assert not junk.files()
    everything = ["--to", ".Junk", "--unsure-to", ".Junk", "--route", "ham=.Junk"]
    warnings = dgm("sort", "-q", inbox, *everything).stderr
    assert [str(path) in warnings for path in bad] == [True] * 7
    assert (inbox.files(), junk.contents()) == (sorted(bad), [cut])
    assert dgm("sort", "-q", inbox, *everything).stderr == ""


def test_compressed_mail_is_moved_as_it_is_and_known_again(dgm, inbox, junk):
    spam, cut = gzip.compress(mail("spam")), gzip.compress(mail("spam"))[:-20]
    inbox.deliver(spam)
    damaged = inbox.deliver(cut)
    assert f"{damaged}: its compressed data is damaged" in dgm("sort", inbox).stderr
    assert (inbox.contents(), junk.contents()) == ([cut], [spam])
    junk.move(spam, junk)
    dgm("undo", inbox)
    assert inbox.contents() == sorted([spam, cut])


def test_a_terminal_shows_sender_and_subject(dgm, inbox):
    heading = "From: Kim <kim@shop.example>\nSubject: \x1b[2Jwinner " + "prize " * 500
    inbox.deliver(f"{heading}\n\n{WORDS['spam']}\n".encode())
    for command, folder in [(["sort", "--to", "Müll"], "Müll"), (["undo"], "Maildir")]:
        shown = on_terminal(dgm, *command, "-q", inbox, env={"COLUMNS": 80, "NO_COLOR": 1})
        header, line = shown.splitlines()
        assert header.split() == ["verdict", "folder", "from", "subject"]
        assert line.split()[:4] == ["spam", folder, "Kim", "<kim@shop.example>"]
        assert "winner prize" in line
        assert line.isprintable()
        assert len(line) <= 80


def test_an_unreadable_mail_is_judged_once_it_can_be_read(dgm, inbox, junk):
    locked = inbox.deliver(mail("spam"))
    locked.chmod(0)
    inbox.deliver(mail("spam"))
    result = run_bound_by_permissions("sort", inbox, "-m", dgm.model)
    assert (result.returncode, inbox.files()) == (0, [locked])
    assert str(locked) in result.stderr
    locked.chmod(0o600)
    dgm("sort", inbox)
    assert len(junk.files()) == 2


def test_a_busy_maildir_is_left_for_later(dgm, inbox):
    inbox.deliver(mail("spam"))
    with open(inbox.path / "dgm-journal.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        dgm("sort", inbox, code=75, env={"DGM_LOCK_TIMEOUT": 0})
    assert len(inbox.files()) == 1


def test_a_subfolder_names_the_folders_beside_it(dgm, inbox):
    junk = (inbox / ".Junk").create()
    for kind in ("spam", "ham"):
        junk.deliver(mail(kind))
    folder = dgm.folder / "Maildir" / ".Junk"
    assert "folder being sorted" in dgm("sort", folder, code=2).stderr
    dgm("sort", folder, "--route", "ham=INBOX", "--to", ".Trash")
    homes = [path.parent.parent.name for path in folder.parent.glob("**/new/*")]
    assert sorted(homes) == [".Trash", "Maildir"]
    assert (folder.parent / ".Trash").is_dir()
    dgm("undo", folder)
    assert len(list(folder.glob("new/*"))) == 2
