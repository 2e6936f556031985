import json

import pytest

from tests.mail.maildirs import DAY, mail


@pytest.fixture
def journal(inbox):
    return inbox.path / "dgm-journal"


def let_a_month_pass(journal):
    header, rest = journal.read_text().split("\n", 1)
    facts = json.loads(header)
    journal.write_text(f"{json.dumps(facts | {'tidied': facts['tidied'] - 31 * DAY})}\n{rest}")


def test_a_journal_of_the_first_format_is_understood(dgm, inbox, junk, journal):
    (inbox.path / "new" / "1.a").write_bytes(kept := mail("spam"))
    (junk.create().path / "cur" / "3.c:2,S").write_bytes(moved := mail("spam"))
    journal.write_text(
        '{"dgm-journal":1,"tidied":1700000000.5}\n'
        '[0,"kept","1.a",11,"ham",1700000000.5,"","","",0]\n'
        '[1,"moving","2.b",12,"spam",1700000000.5,".Junk","3.c","",0]\n'
        '[1,"moved","2.b",12,"spam",1700000000.5,".Junk","3.c","b",0]\n'
        '[2,"mov'
    )
    assert dgm("sort", inbox).rows == []
    dgm("undo", inbox)
    assert inbox.contents() == sorted([kept, moved])
    assert inbox.find(moved).name.endswith(":2,Sb")


def test_years_of_mail_leave_only_what_still_matters(dgm, inbox, junk, journal):
    kept, filed, rescued = mail("ham"), mail("spam"), mail("spam")
    for message in (kept, filed, rescued):
        inbox.deliver(message)
    dgm("sort", inbox)
    junk.move(filed, junk)
    junk.move(rescued, inbox)
    dgm("sort", inbox)
    inbox.move(rescued, inbox / ".Archive")
    lengths = []
    for _ in range(18):
        ham = inbox.deliver(mail("ham"))
        inbox.deliver(spam := mail("spam"))
        let_a_month_pass(journal)
        dgm("sort", inbox)
        ham.unlink()
        junk.find(spam).unlink()
        lengths.append(len(journal.read_text().splitlines()))
    assert lengths[0] < lengths[-4] == lengths[-1] < 35
    (inbox / ".Archive").move(rescued, inbox)
    assert dgm("sort", inbox, "--rescore").rows == []
    dgm("undo", inbox, "--since", "1h")
    assert inbox.contents() == sorted([kept, filed, rescued])


@pytest.mark.parametrize(
    ("old", "new", "advice"),
    [
        (b'"moved"', b'"mowed"', "damaged"),
        (b"[0,", b"[7,", "damaged"),
        (b',"spam"', b",\0\0\0", "damaged"),
        (b'".Junk"', b"5", "damaged"),
        (b',"spam",1', b',"spam",9999', "damaged"),
        (b'"dgm-journal":2', b'"dgm-journal":3', "Upgrade"),
    ],
)
def test_a_journal_that_cannot_be_trusted_stops_everything(dgm, inbox, journal, old, new, advice):
    inbox.deliver(mail("spam"))
    dgm("sort", inbox)
    journal.write_bytes(journal.read_bytes().replace(old, new))
    waiting = inbox.deliver(mail("spam"))
    for command in (
        ["sort", inbox],
        ["undo", inbox],
        ["log", inbox],
        ["tokenize", f"spam={inbox}/.Junk"],
    ):
        assert advice in dgm(*command, code=65).stderr
    assert inbox.files() == [waiting]


def test_a_link_in_place_of_the_journal_is_not_written_through(dgm, inbox, journal):
    journal.symlink_to(dgm.folder / "elsewhere")
    inbox.deliver(mail("spam"))
    dgm("sort", inbox, code=74)
    assert not (dgm.folder / "elsewhere").exists()
