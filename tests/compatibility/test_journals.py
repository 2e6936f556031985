"""A journal of each format, in the Maildir that its dgm sorted. Never regenerate them."""

import json
import shutil
import stat
import time

import pytest

from tests.driver import ROOT
from tests.mail.maildirs import DAY, Maildir, let_days_pass

JOURNALS = ROOT / "tests" / "data" / "journals"
MODEL = ROOT / "tests" / "data" / "released" / "2" / "models" / "mail-bayes.joblib"
# Each mail's subject says what became of it. Format 1 has no subject of a mail that has gone.
HISTORY = {
    ("undone", "spam", "undone"),
    ("kept", "ham", "kept"),
    ("moved", "spam", "moved"),
    ("rescued", "spam", "moved back"),
    ("junked", "ham", "junked"),
}
HISTORIES = {
    "1": {*HISTORY, ("", "spam", "deleted")},
    "2": {*HISTORY, ("deleted", "spam", "deleted"), ("blocked", "spam", "moved")},
}


def logged(dgm, inbox):
    return sorted(
        (row["subject"], row["verdict"], row["outcome"]) for row in dgm.json("log", inbox)
    )


@pytest.mark.parametrize("version", HISTORIES)
def test_a_journal_keeps_its_history_when_it_is_written_again(dgm, version):
    inbox = Maildir(
        shutil.copytree(JOURNALS / version, dgm.folder / "Maildir", copy_function=shutil.copyfile)
    )
    for path in list(inbox.path.rglob("*!2,*")):  # installers refuse an sdist with `:` in a name
        path.rename(path.with_name(path.name.replace("!", ":")))
    journal = inbox.path / "dgm-journal"
    written = json.loads(journal.read_text().partition("\n")[0])["tidied"]
    let_days_pass(inbox, (written - time.time()) / DAY + 1)  # so that it is of yesterday
    journal.chmod(0o644 if version == "1" else 0o600)
    assert logged(dgm, inbox) == sorted(HISTORIES[version])
    assert "Judged 0 mails" in dgm("sort", inbox, "-m", MODEL).stderr
    moved = {row for row in HISTORIES[version] if row[2] == "moved"}
    assert len(dgm("undo", inbox).rows) == len(moved)
    undone = {(subject, "spam", "undone") for subject, _, _ in moved}
    assert logged(dgm, inbox) == sorted(HISTORIES[version] - moved | undone)
    assert stat.S_IMODE(journal.stat().st_mode) == 0o600
