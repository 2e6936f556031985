"""The mail whose label the user has shown to be right."""

import json
import shutil
from dataclasses import replace

import pytest

from dgm_cli.arrays.file import FileFormat
from dgm_cli.arrays.plain import to_plain
from dgm_cli.mime.identity import mail_digest
from dgm_cli.store.manifest import StoredFile, write_manifest
from dgm_cli.store.snapshot import open_store
from tests.driver import ROOT
from tests.mail.accounts import emlx, takeout
from tests.mail.maildirs import mail
from tests.store.stores import files

SEPARATOR = b"From a@example.org Mon Jan  5 10:00:00 2026\n"


def confirmed(store):
    with open_store(store) as snapshot:
        assert snapshot.documents.vouched.dtype == bool
        return set(snapshot.documents.digests[snapshot.documents.vouched].tolist())


def only(*mails):
    return set(map(mail_digest, mails))


def deliver(folder, kind, count=1, flags="S"):
    mails = [mail(kind) for _ in range(count)]
    for content in mails:
        folder.create().deliver(content, flags)
    return mails


@pytest.fixture
def nightly(dgm, inbox, junk):
    def run(ham="ham", spam="spam"):
        dgm("tokenize", f"{ham}={inbox}", f"{spam}={junk.create()}")
        return confirmed(dgm.store)

    return run


def test_a_confirmation_follows_the_flags_of_known_mail(dgm, inbox, nightly):
    (flagged,), (later, _) = deliver(inbox, "ham", flags="FS"), deliver(inbox, "ham", 2, "PS")
    assert nightly() == only(flagged)
    inbox.mark(later, "RS")
    assert nightly() == only(flagged, later)
    before = files(dgm.store)
    nightly()
    assert files(dgm.store) == before
    inbox.mark(flagged, "S")
    assert nightly() == only(later)


def test_known_mail_is_confirmed_while_it_waits_to_be_seen(dgm, inbox, nightly):
    (unread,) = deliver(inbox, "ham", flags="")
    nightly()
    dgm("sort", inbox)
    inbox.mark(unread, "F")
    assert nightly() == only(unread)


def test_one_flagged_copy_is_enough(inbox, nightly):
    (twice,) = deliver(inbox, "ham", flags="FS")
    inbox.deliver(twice, "S")
    assert nightly() == nightly() == only(twice)


@pytest.mark.parametrize("label", ["spam", "bad"])
def test_a_flag_does_not_confirm_junk(junk, nightly, label):
    deliver(junk, "spam", flags="FRS")
    assert nightly(spam=label) == set()


def test_status_headers_count_only_in_an_mbox(dgm, inbox, nightly):
    def having(*headers):
        return [header + b"\n" + mail("ham") for header in headers]

    marked = having(
        b"X-Status: A", b"X-Status: F", b"X-Mozilla-Status: 0003", b"X-Mozilla-Status: 0005"
    )
    plain = having(b"X-Status: D", b"X-Status: ", b"X-Mozilla-Status: 1001\nX-Status: A")
    plain.append(mail("ham") + b"X-Status: A\n")
    mbox = b"".join(SEPARATOR + content + b"\n" for content in marked + plain)
    inbox.deliver(marked[0], "S")
    dgm("tokenize", "ham=-", stdin=mbox)
    dgm("tokenize", f"ham={dgm.write('saved.eml', SEPARATOR + marked[1])}")
    assert nightly() == set()
    dgm("tokenize", f"ham={dgm.write('Inbox', mbox)}")
    assert confirmed(dgm.store) == only(*marked)
    dgm("tokenize", "ham=-", stdin=marked[0])
    assert confirmed(dgm.store) == only(*marked)


def test_overruling_a_sort_confirms_and_agreeing_with_it_does_not(dgm, inbox, junk, nightly):
    (missed, archived, _), (rescued, _) = deliver(inbox, "ham", 3), deliver(inbox, "spam", 2)
    dgm("sort", inbox)
    inbox.move(missed, junk, "S")
    inbox.move(archived, inbox / ".Archive", "S")
    junk.move(rescued, inbox, "S")
    dgm("tokenize", f"ham={inbox}/.Archive")
    assert nightly() == only(missed, rescued)
    dgm("sort", inbox)
    dgm("tokenize", f"ham={inbox}", "-s", "later")
    assert confirmed(dgm.folder / "later") == only(rescued)


def test_our_own_moves_relabel_without_confirming(dgm, inbox, junk, nightly):
    deliver(inbox, "spam")
    nightly()
    for command in ("sort", "undo"):
        dgm(command, inbox)
        assert "1 relabelled" in dgm("tokenize", f"ham={inbox}", f"spam={junk}").stderr
        assert confirmed(dgm.store) == set()


def test_the_filter_s_header_counts_only_where_no_journal_outranks_it(dgm, inbox, junk, nightly):
    rescued, missed, good, piped, forged = (
        dgm("filter", stdin=mail(kind)).raw for kind in ("spam", "ham", "ham", "spam", "spam")
    )
    for folder, content in [(inbox, rescued), (junk.create(), missed), (inbox, good)]:
        folder.deliver(content, "S")
    inbox.deliver(b"X-DGM-Status: work, probability=0.9000\n" + mail("ham"), "S")
    dgm("tokenize", "ham=-", stdin=piped)
    assert nightly() == only(rescued, missed)
    dgm("sort", inbox, "--route", "unsure=.Unsure")
    inbox.deliver(forged, "S")
    assert nightly() == only(rescued, missed)


def test_a_single_move_confirms_for_good(dgm, inbox, junk, nightly):
    moved, piped, _ = deliver(inbox, "ham", 3)
    nightly()
    inbox.move(moved, junk)
    assert nightly() == only(moved)
    junk.mark(moved, "S")
    assert nightly() == only(moved)
    dgm("tokenize", "spam=-", stdin=piped)
    assert confirmed(dgm.store) == only(moved, piped)


def test_mail_under_two_labels_has_not_been_moved(inbox, junk, nightly):
    (copied,) = deliver(inbox, "ham")
    nightly()
    junk.deliver(copied, "S")
    assert nightly() == set()


@pytest.mark.parametrize("count", [4, 150])
def test_swapping_the_folders_and_back_confirms_nothing_more(inbox, junk, nightly, count):
    deliver(inbox, "ham", count)
    deliver(junk, "spam", 2)
    answered = deliver(inbox, "ham", flags="RS")
    assert nightly() == only(*answered)
    assert nightly(ham="spam", spam="ham") == set()
    assert nightly() == only(*answered)


def test_mail_moved_in_bulk_is_not_confirmed(inbox, junk, nightly):
    deliver(inbox, "ham", 200)
    nightly()
    for path in inbox.files()[:51]:
        path.rename(junk.path / "cur" / path.name)
    assert nightly() == set()


def test_confirmations_survive_forgetting_compaction_and_an_export(dgm, inbox, junk, nightly):
    gone, flagged = deliver(inbox, "ham", 2, "FS")
    (moved,) = deliver(inbox, "ham")
    nightly()
    shutil.copytree(dgm.store, dgm.folder / "earlier")
    inbox.move(moved, junk)
    nightly()
    dgm("forget", inbox.find(gone))
    dgm("store", "compact")
    assert confirmed(dgm.store) == only(flagged, moved)
    exported = dgm("store", "export").raw
    assert sum(json.loads(line)["vouched"] for line in exported.splitlines()[1:]) == 2
    dgm("store", "import", "-s", "earlier", stdin=exported)
    assert confirmed(dgm.folder / "earlier") == only(gone, flagged, moved)
    dgm("store", "import", "-s", "copy", stdin=exported)
    dgm("tokenize", f"spam={junk}", "-s", "copy")
    assert confirmed(dgm.folder / "copy") == only(flagged, moved)


def test_mail_of_a_store_in_format_1_stays_known_and_gets_confirmed(dgm, inbox):
    release = ROOT / "tests/data/released/1"
    store = shutil.copytree(release / "stores/mail", dgm.folder / "old")
    inbox.deliver(answered := (release / "inputs/mail/ham/0.eml").read_bytes(), "RS")
    assert confirmed(store) == set()
    assert dgm.json("store", "info", "-s", store)[0]["format"] == 1
    assert "0 added, 0 relabelled, 1 known" in dgm("tokenize", f"ham={inbox}", "-s", store).stderr
    assert confirmed(store) == only(answered)
    assert dgm.json("store", "info", "-s", store)[0]["format"] == 2


def test_a_document_table_in_format_1_has_its_unchanged_mail_read_again(dgm, inbox):
    answered = deliver(inbox, "ham", flags="RS")
    store = dgm.folder / "old"
    dgm("tokenize", f"ham={inbox}", "-s", store)
    with open_store(store) as snapshot:
        manifest, columns = snapshot.manifest, to_plain(snapshot.documents)
    del columns["vouched"], columns["corrected"]
    checksum = FileFormat("dgm-segment", 1).write(store / "segments/0.roster", columns)
    entry = replace(manifest.segments[0], roster=StoredFile("0.roster", checksum))
    write_manifest(store, replace(manifest, segments=(entry,)))
    assert confirmed(store) == set()
    dgm("tokenize", f"ham={inbox}", "-s", store)
    assert confirmed(store) == only(*answered)


def test_apple_mail_and_gmails_export_show_marks_too(dgm):
    answered, flagged, starred, *plain = (mail("ham") for _ in range(5))
    for number, (content, flags) in enumerate([(answered, 5), (flagged, 17), (plain[0], 1)]):
        dgm.write(f"Inbox.mbox/{number}.emlx", emlx(content, flags))
    takeout(dgm.folder, {"Starred": [starred], "Not Starred": [plain[1]]})
    dgm("tokenize", "ham=Inbox.mbox", "--account", "Takeout")
    assert confirmed(dgm.store) == only(answered, flagged, starred)
