"""Many processes on one store and one model."""

import multiprocessing
import os
import pickle
from concurrent.futures import ProcessPoolExecutor

import pytest

from dgm_cli.ingestion.maintenance import check_store, compact_store
from dgm_cli.ingestion.tokenize import tokenize
from dgm_cli.model.model import load_model
from dgm_cli.model.predict import ModelTask, predict_documents
from dgm_cli.parallel.workers import NotHereError
from dgm_cli.records import SILENT
from dgm_cli.store.snapshot import open_store
from dgm_cli.store.transaction import change_store
from tests.store.stores import ROWS, add_singly, files, held, inputs_of, leftovers

SWAPPED = ROWS.replace("ham,", "x,").replace("spam,", "ham,").replace("x,", "spam,")


def write(store, paths):
    for path in paths:
        tokenize(inputs_of(path), store)


def read(store, done):
    """Each commit adds three documents, so a reader that sees part of one finds out."""
    counts = [0]
    while not done.exists():
        counts.append(len(held(store)))
        check_store(store, SILENT)
        assert counts[-1] % 3 == 0
        assert counts[-1] >= counts[-2]


def compact(store):
    for _ in range(6):
        compact_store(store, SILENT)


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
@pytest.mark.slow
def test_eight_writers_with_readers_and_a_compaction_equal_a_serial_run(dgm):
    def sheet(writer, turn):
        rows = "".join(f"l{writer},w{writer} t{turn} r{row}\n" for row in range(3))
        return dgm.write(f"{writer}-{turn}.csv", "label,text\n" + rows)

    # Each file goes to two writers, and all eight race to make the store.
    work = [[sheet(w % 4, turn) for turn in range(8)] for w in range(8)]
    done = dgm.folder / "done"
    with ProcessPoolExecutor(11, multiprocessing.get_context("fork")) as pool:
        writers = [pool.submit(write, dgm.store, paths) for paths in work]
        write(dgm.store, work[0][:1])
        readers = [pool.submit(read, dgm.store, done) for _ in range(2)]
        try:
            for job in [*writers, pool.submit(compact, dgm.store)]:
                job.result()
        finally:
            done.touch()
        for job in readers:
            job.result()
    write(dgm.folder / "serial", [path for paths in work for path in paths])
    assert held(dgm.store) == held(dgm.folder / "serial")
    assert len(held(dgm.store)) == 4 * 8 * 3
    assert not leftovers(dgm.store)


def test_a_reader_keeps_its_snapshot_through_a_compaction(dgm):
    add_singly(dgm, 3)
    with open_store(dgm.store) as snapshot:
        dgm("forget", "--label", "a")
        dgm("store", "compact")
        assert [tokens[0] for tokens in snapshot.corpus().tokens()] == ["word0", "word1", "word2"]


def test_a_lock_held_too_long_names_its_holder_and_stops_no_reader(dgm):
    add_singly(dgm, 2)
    before = files(dgm.store)
    with change_store(dgm.store):
        result = dgm("tokenize", "a=-", stdin="new\n", env={"DGM_LOCK_TIMEOUT": 0.1}, code=75)
        assert f"in use by process {os.getpid()} " in result.stderr
        assert files(dgm.store) == before
        dgm("train-nb")


def test_predict_on_an_open_pipe_keeps_its_model(dgm):
    dgm("tokenize", dgm.write("a.csv", ROWS))
    dgm("train-nb")
    with dgm.start("predict", bufsize=0) as process:
        process.stdin.write(b"cash\n")
        first = process.stdout.readline().split(b"\t")
        dgm("tokenize", dgm.write("a.csv", SWAPPED))
        dgm("train-nb")
        second = process.communicate(b"cash\n")[0].split(b"\t")
    assert first[1] == b"spam"
    assert (process.returncode, second[1:]) == (0, first[1:])
    assert dgm("predict", stdin="cash\n").rows[0][1] == "ham"


@pytest.mark.slow
def test_predict_with_workers_keeps_its_model(dgm):
    dgm("tokenize", dgm.write("a.csv", ROWS))
    dgm("train-nb")
    dgm("tokenize", dgm.write("a.csv", SWAPPED))
    dgm("train-nb", "-m", "next")
    for number in range(4_100):  # enough to start workers
        dgm.write(f"texts/{number}", "cash")
    task = pickle.dumps(ModelTask(load_model(dgm.model), predict_documents))
    with dgm.start("predict", "-j2", "texts") as process:
        first = os.read(process.stdout.fileno(), 1)
        (dgm.folder / "next").replace(dgm.model)
        rows = (first + process.communicate()[0]).splitlines()
    assert [row.split(b"\t")[1] for row in rows] == [b"spam"] * 4_100
    with pytest.raises(NotHereError):  # a worker that starts only now hands its work back
        pickle.loads(task)([])
