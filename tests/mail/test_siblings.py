"""Sorting where an account's folders lie side by side, and where Maildirs only seem to."""

import os
import subprocess

import pytest

from tests.driver import program
from tests.mail.maildirs import Maildir, mail, recipe, tree

DATE = 1_600_000_000


def lay_out(dgm, folders):
    """Returns the first, with a spam in it. `*` marks what mbsync keeps, and `+` OfflineIMAP."""
    made = []
    for name in folders.split():
        made.append(folder := Maildir(dgm.folder / "account" / name.rstrip("*+")).create())
        if name.endswith("*"):
            (folder.path / ".uidvalidity").write_text("1\n0\n")
        if name.endswith("+"):
            folder.deliver(mail("ham"), "S", fields=",U=1,FMD5=7e33429f656f1e6e9d79b29c3f82c57e")
    made[0].deliver(spam := mail("spam"))
    return made[0], spam


@pytest.mark.parametrize(
    ("folders", "options", "expected"),
    [
        ("INBOX Junk", "", "Junk"),
        ("INBOX Junk", "--to Junk", "Junk"),
        ("INBOX Junk", "--to .Junk", "Junk"),
        ("INBOX Junk", "--to account/INBOX/.Junk", "Junk"),
        ("Inbox Junk Spam", "", "Junk"),
        ("inbox Junk", "--route spam=Junk", "Junk"),
        ("INBOX Sent Spam", "", "Spam"),
        ("INBOX* [Gmail]/Spam*", "", "[Gmail]/Spam"),
        ("INBOX* [Gmail]/Spam*", "--to [Gmail]/Spam", "[Gmail]/Spam"),
        ("INBOX+ [Gmail].Spam", "", "[Gmail].Spam"),
        ("INBOX+ INBOX.spam", "", "INBOX.spam"),
        ("INBOX* INBOX/Spam*", "", "INBOX/Spam"),
        ("inbox* spam*", "", "spam"),
        ("INBOX &V4NXPpCuTvY-", "--to 垃圾邮件", "&V4NXPpCuTvY-"),
        ("INBOX Sent Old/Offers", "--to .Old.Offers", "Old/Offers"),
        ("Lists/Python* INBOX* Junk*", "", "Junk"),
        ("Junk INBOX", "--route spam=INBOX", "INBOX"),
        ("main* Spam*", "", "Spam"),
        ("Maildir* Maildir/Spam*", "", "Maildir/Spam"),
        # A subfolder that exists keeps its meaning.
        ("INBOX INBOX/.Junk Junk", "", "INBOX/.Junk"),
        ("INBOX INBOX/.Junk Junk", "--to Junk", "INBOX/.Junk"),
        # These are no accounts of sibling folders.
        ("Maildir Junk", "--to Junk", "Maildir/.Junk"),
        ("Maildir* Maildir/.Sent* Junk", "", "Maildir/.Junk"),
        ("ann bob spam", "", "ann/.Junk"),
        ("work* work/.Sent* home*", "", "work/.Junk"),
        ("inbox ham spam", "", "inbox/.Junk"),
        ("INBOX", "", "INBOX/.Junk"),
        ("INBOX* INBOX/.Sent* other*", "", "INBOX/.Junk"),
    ],
)
def test_spam_goes_to_the_folder_that_the_account_has(dgm, folders, options, expected):
    inbox, spam = lay_out(dgm, folders)
    assert dgm("sort", "-q", inbox, *options.split()).stderr == ""
    assert spam in Maildir(dgm.folder / "account" / expected).contents()
    dgm("undo", inbox)
    assert spam in inbox.contents()


@pytest.mark.parametrize(
    ("folders", "options", "advice"),
    [
        ("INBOX Spam", "--to Junk", "Name ../Spam instead"),
        ("INBOX* [Gmail]/Spam*", "--to .Junk", "Name '../[Gmail]/Spam' instead"),
        ("INBOX Junk", "--to {inbox}/.Junk", "Name ../Junk instead"),
        ("INBOX Bulk Spam", "", "Name ../Bulk or ../Spam instead"),
        ("INBOX Sent", "", "so that ../Junk exists"),
        ("INBOX Work", "--dry-run", "so that ../Junk exists"),
        ("INBOX*", "", "so that ../Junk exists"),
        ("INBOX+", "--to Spam", "so that ../Spam exists"),
        ("INBOX Junk", "--unsure-to Unsure", "so that ../Unsure exists"),
        ("INBOX* INBOX/.Junk Work*", "--route ham=.Good", "so that ../Good exists"),
        ("INBOX Sent", "--to ../Junk", "Create the folder on the server"),
    ],
)
def test_a_subfolder_that_would_never_be_synced_is_not_created(dgm, folders, options, advice):
    inbox, _ = lay_out(dgm, folders)
    before = tree(dgm.folder)
    assert advice in dgm("sort", inbox, *options.format(inbox=inbox).split(), code=2).stderr
    assert tree(dgm.folder) == before


def test_a_link_to_the_inbox_leads_to_its_account(dgm):
    inbox, spam = lay_out(dgm, "INBOX Junk")
    (dgm.folder / "Maildir").symlink_to(inbox)
    dgm("sort", "Maildir")
    assert (inbox / "../Junk").contents() == [spam]


def test_making_the_directory_overrules_the_refusal(dgm):
    inbox, spam = lay_out(dgm, "INBOX*")
    assert f"mkdir {inbox}/.Junk" in dgm("sort", inbox, code=2).stderr
    (inbox.path / ".Junk").mkdir()
    dgm("sort", inbox)
    assert (inbox / ".Junk").contents() == [spam]


@pytest.mark.parametrize(
    ("folders", "warning"),
    [
        ("INBOX* INBOX/.Junk Junk*", "does not seem to be synced"),
        ("Maildir* Junk", "does not seem to be synced"),
        ("M M/.Spam M/.Bulk", "with --to .Bulk"),
    ],
)
def test_a_junk_folder_that_the_user_may_never_see_is_warned_of(dgm, folders, warning):
    inbox, spam = lay_out(dgm, folders)
    assert warning in dgm("sort", "-q", inbox).stderr
    assert (inbox / ".Junk").contents() == [spam]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("layout", "inbox_name", "junk_name", "options"),
    [
        ("Maildir++", "Maildir", "Junk", []),
        ("Verbatim", "Mail/INBOX", "Junk", ["--to", "Junk"]),
        ("Verbatim", "Mail/INBOX", "Spam", []),
    ],
)
def test_the_server_keeps_every_mail(dgm, dovecot, layout, inbox_name, junk_name, options):
    for kind in ("ham", "spam", "spam"):
        dovecot.inbox.deliver(mail(kind), "S", date=DATE)
    dovecot.hand_over()
    dovecot.run(f"CREATE {junk_name}")
    ham, *spams = dovecot.view("INBOX")
    (dgm.folder / "Mail").mkdir()

    def sync():
        # mbsync waits out a second in which a directory has changed.
        for directory in dgm.folder.glob("Mail*/**/[cn][ue][rw]"):
            os.utime(directory, (DATE, DATE))
        subprocess.run([program("mbsync"), "-q", "-c", settings, "mail"], check=True, timeout=60)

    with dovecot.listening() as port:
        remote = f"IMAPStore remote\nHost 127.0.0.1\nPort {port}\nUser you\nPass test\n"
        remote += "SSLType None\nAuthMechs LOGIN\n\n"
        local = recipe(f"~/.mbsyncrc, with SubFolders {layout}", dgm.folder)
        channel = recipe("~/.mbsyncrc, in either layout", dgm.folder).replace("Junk", junk_name)
        settings = dgm.write(".mbsyncrc", f"{remote}{local}\n{channel}")
        sync()
        dgm("sort", inbox_name, *options)
        sync()
        assert (dovecot.view("INBOX"), dovecot.view(junk_name)) == ([ham], spams)
        dgm("undo", inbox_name)
        sync()
    assert (dovecot.view("INBOX"), dovecot.view(junk_name)) == ([ham, *spams], [])
