"""`sort` and `undo` against crashes, full disks, permissions and busy mail clients."""

import itertools
import os
import resource
import shutil
import threading

import pytest

from dgm_cli.maildir.moves import rename_new
from tests.driver import run_bound_by_permissions
from tests.mail.maildirs import Maildir, mail

DATE = 1_600_000_000
HAM, SPAMS = mail("ham"), sorted([mail("spam"), mail("spam")])
ALL = sorted([HAM, *SPAMS])


def fill(inbox):
    inbox.create().deliver(HAM, date=DATE)
    inbox.deliver(SPAMS[0], date=DATE)
    inbox.deliver(SPAMS[1], "", date=DATE)


def litter(*folders):
    patterns = ("tmp/*", "*draft*", "../*draft*")
    return [path for folder in folders for each in patterns for path in folder.path.glob(each)]


@pytest.mark.parametrize("far", [False, True], ids=["renaming", "copying"])
@pytest.mark.parametrize(
    ("trouble", "command", "then"),
    [
        ("kill", "sort", "sort"),
        ("kill", "sort", "undo"),
        ("kill", "undo", "undo"),
        ("full", "sort", "sort"),
        ("full", "undo", "undo"),
        ("rename", "sort", "sort"),
        ("rename", "undo", "undo"),
    ],
)
@pytest.mark.slow
def test_trouble_at_every_step_loses_nothing(
    dgm, inbox, junk, trouble, command, then, far, request
):
    if far:
        junk = Maildir(request.getfixturevalue("other_file_system") / "Junk")
    words = {"sort": ["sort", inbox, "--to", junk], "undo": ["undo", inbox]}
    codes = {"kill": {-9}, "full": {0, 74}, "rename": {0}}[trouble]
    fill(inbox)
    if command == "undo":
        dgm(*words["sort"])
    saved = {
        folder: shutil.copytree(folder, dgm.folder / f"saved-{folder.path.name}")
        for folder in ([inbox, junk] if far and command == "undo" else [inbox])
    }
    for step in itertools.count(1):
        for folder in (junk, inbox):
            shutil.rmtree(folder, ignore_errors=True)
        for folder, copy in saved.items():
            shutil.copytree(copy, folder)
        env = {"TROUBLE": trouble, "STEP": step, "WATCHED": f"{inbox}{os.pathsep}{junk}"}
        result = dgm(*words[command], env=env, code=None)
        if "struck" not in result.stderr:
            break
        assert result.code in codes, (step, result.stderr)
        assert set(inbox.contents() + junk.contents()) == set(ALL), step

        dgm(*words[then])
        expected = ([HAM], SPAMS) if then == "sort" else (ALL, [])
        assert (inbox.contents(), junk.contents()) == expected, step
        assert {path.stat().st_mtime for path in inbox.files() + junk.files()} == {DATE}
        if then == command:
            assert not litter(inbox, junk), step
        if (trouble, then) == ("kill", "sort"):
            dgm("undo", inbox)
            assert (inbox.contents(), junk.contents()) == (ALL, []), step
    assert step > len(SPAMS)


def test_a_spare_copy_goes_even_if_a_client_renames_it(dgm, inbox, other_file_system):
    junk = Maildir(other_file_system / "Junk")
    for step in itertools.count(1):
        for folder in (junk, inbox):
            shutil.rmtree(folder, ignore_errors=True)
        inbox.create().deliver(SPAMS[0])
        dgm("sort", inbox, "--to", junk, env={"TROUBLE": "kill", "STEP": step}, code=-9)
        if junk.files():
            break
    assert inbox.contents() == junk.contents()
    # The first change is to clear the draft, and the second to remove the spare copy.
    dgm("undo", inbox, env={"TROUBLE": "rename", "STEP": 2, "WATCHED": junk})
    assert (inbox.contents(), junk.contents()) == (SPAMS[:1], [])


def test_a_client_that_renames_all_the_while_loses_nothing(dgm, inbox, junk):
    hams, spams = (sorted(mail(kind) for _ in range(150)) for kind in ("ham", "spam"))
    for message in hams + spams:
        inbox.deliver(message)
    done = threading.Event()

    def client():
        for flags in itertools.cycle(["S", "", "PS"]):
            for path in inbox.files() + junk.files():
                if done.is_set():
                    return
                name = f"{path.name.partition(':')[0]}:2,{flags}"
                if path.exists():
                    try:
                        path.rename(path.parent.parent / "cur" / name)
                    except FileNotFoundError:
                        continue

    for command, expected in [("sort", (hams, spams)), ("undo", (sorted(hams + spams), []))]:
        done.clear()
        thread = threading.Thread(target=client)
        thread.start()
        try:
            result = dgm(command, "-q", inbox, *(["--since", "1h"] if command == "undo" else []))
        finally:
            done.set()
            thread.join()
        assert result.stderr == ""
        assert sorted(inbox.contents() + junk.contents()) == sorted(hams + spams)
        dgm(command, inbox, *(["--since", "1h"] if command == "undo" else []))
        assert (inbox.contents(), junk.contents()) == expected


@pytest.mark.parametrize("room", [0, 100, 250, 500])
def test_a_journal_that_runs_out_of_room_is_finished_later(dgm, inbox, junk, room):
    fill(inbox)

    def shrink():
        resource.setrlimit(resource.RLIMIT_FSIZE, (room, room))

    with dgm.start("sort", inbox, preexec_fn=shrink) as process:
        _, errors = process.communicate()
    assert process.returncode == 74
    assert b"dgm-journal" in errors
    assert sorted(inbox.contents() + junk.contents()) == ALL
    dgm("sort", inbox)
    assert junk.contents() == SPAMS
    dgm("undo", inbox)
    assert inbox.contents() == ALL


@pytest.mark.parametrize(
    ("closed", "far"), [(".", False), ("new", False), ("new", True), (".Junk/new", False)]
)
def test_a_read_only_directory_costs_no_mail(dgm, inbox, junk, closed, far, request):
    if far:
        junk = Maildir(request.getfixturevalue("other_file_system") / "Junk")
    fill(inbox)
    junk.create()
    (inbox.path / closed).chmod(0o500)
    result = run_bound_by_permissions("sort", "-q", inbox, "--to", junk, "-m", dgm.model)
    (inbox.path / closed).chmod(0o700)
    assert (result.returncode, result.stderr.count("\n")) == (74, 1)
    assert sorted(inbox.contents() + junk.contents()) == ALL
    assert junk.contents() == ([] if closed == "." else SPAMS[1:])
    dgm("sort", inbox, "--to", junk)
    assert (inbox.contents(), junk.contents()) == ([HAM], SPAMS)


def test_a_rename_never_replaces_a_file(tmp_path):
    for name in "ab":
        (tmp_path / name).write_text(name)
    with pytest.raises(FileExistsError):
        rename_new(f"{tmp_path}/a", f"{tmp_path}/b")
    assert [(tmp_path / name).read_text() for name in "ab"] == ["a", "b"]
