"""Every write, against a crash at each step, a full disk and a read-only directory."""

import itertools
import resource
import shutil

import pytest

from dgm_cli.ingestion.export import export_store
from dgm_cli.ingestion.tokenize import tokenize
from tests.driver import run_bound_by_permissions
from tests.store.stores import ROWS, add_singly, files, held, inputs_of, leftovers


def creation(dgm):
    return ["tokenize", dgm.write("a.csv", ROWS)]


def commit(dgm):
    tokenize(inputs_of(dgm.write("a.csv", ROWS)), dgm.store)
    rows = ROWS.replace("ham,lunch at noon", "ham,new").replace("spam,cash", "ham,cash")
    return ["tokenize", dgm.write("a.csv", rows), "--sync", "--force"]


def merge(dgm):
    add_singly(dgm, 7)
    return ["tokenize", dgm.write("a.csv", "label,text\na,the eighth\n")]


def compaction(dgm):
    add_singly(dgm, 1)
    tokenize(inputs_of(dgm.write("a.csv", ROWS)), dgm.store)
    dgm("forget", "--label", "ham")
    return ["store", "compact"]


def import_(dgm):
    add_singly(dgm, 1)
    tokenize(inputs_of(dgm.write("a.csv", ROWS)), dgm.folder / "other")
    export_store(dgm.folder / "other", dgm.folder / "a.jsonl")
    return ["store", "import", dgm.folder / "a.jsonl"]


def model_save(dgm):
    tokenize(inputs_of(dgm.write("a.csv", ROWS)), dgm.store)
    dgm("train-nb", "--kind", "bernoulli")
    return ["train-nb", "--kind", "multinomial", "-q"]


def state(dgm):
    """Reading the documents verifies every checksum too."""
    documents = held(dgm.store) if (dgm.store / "manifest.json").exists() else []
    return documents, dgm.model.exists() and dgm.model.read_bytes()


@pytest.mark.parametrize("trouble", ["kill", "full"])
@pytest.mark.parametrize("write", [creation, commit, merge, compaction, import_, model_save])
@pytest.mark.slow
def test_trouble_at_every_step_leaves_the_old_state_or_the_new(dgm, write, trouble):
    command, saved = write(dgm), dgm.folder / "saved"
    if dgm.store.exists():
        shutil.copytree(dgm.store, saved)
    old = state(dgm)
    dgm(*command)
    new, segments = state(dgm), len(list(dgm.store.glob("*/*.segment")))
    assert segments == 1 or write in (commit, import_)
    outcomes = []
    for step in itertools.count(1):
        shutil.rmtree(dgm.store, ignore_errors=True)
        if saved.exists():
            shutil.copytree(saved, dgm.store)
        result = dgm(*command, env={"TROUBLE": trouble, "STEP": step}, code=None)
        if "struck" not in result.stderr:
            break
        outcomes.append(state(dgm))
        assert result.code in ({-9} if trouble == "kill" else {0, 74}), (step, result.stderr)
        assert outcomes[-1] in ([new] if result.code == 0 else [old, new]), step
        if trouble == "full" and result.code == 74:  # it has tidied up, so it starts afresh
            assert not leftovers(dgm.store), step
            continue

        dgm(*command)
        assert state(dgm) == new, step
        assert len(list(dgm.store.glob("*/*.segment"))) == segments, step
        assert not leftovers(dgm.store), step
    assert old in outcomes
    assert new in outcomes


@pytest.mark.parametrize("write", [commit, compaction, model_save])
def test_a_file_that_runs_out_of_room_half_way_changes_nothing(dgm, write):
    def shrink():
        resource.setrlimit(resource.RLIMIT_FSIZE, (700, 700))

    command = write(dgm)
    before = files(dgm.store)
    with dgm.start(*command, preexec_fn=shrink) as process:
        _, errors = process.communicate()
    assert (process.returncode, errors.count(b"\n")) == (74, 1)
    assert b"free space" in errors
    assert files(dgm.store) == before


@pytest.mark.parametrize(
    ("write", "closed"), [(commit, "."), (compaction, "segments"), (model_save, ".")]
)
def test_a_read_only_directory_changes_nothing(dgm, write, closed):
    command = write(dgm)
    before = files(dgm.store)
    (dgm.store / closed).chmod(0o500)
    result = run_bound_by_permissions(*command, "-s", dgm.store)
    (dgm.store / closed).chmod(0o700)
    assert (result.returncode, result.stderr.count("\n")) == (74, 1)
    assert "permissions" in result.stderr
    assert files(dgm.store) == before


def test_a_read_only_store_can_be_trained_on_and_a_read_only_draft_is_cleared(dgm):
    add_singly(dgm, 2)
    draft = dgm.write(".model.dgm-draft", "left by a crash")
    for path in [draft, dgm.store, *dgm.store.rglob("*")]:
        path.chmod(0o500)
    result = run_bound_by_permissions("train-nb", "-s", dgm.store, "-m", dgm.folder / "model")
    assert result.returncode == 0, result.stderr
    assert not draft.exists()
