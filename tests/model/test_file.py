"""What the model file holds, and which files are refused."""

import pickle
import shutil

import joblib
import numpy as np
import pytest
from sklearn.naive_bayes import MultinomialNB
from xxhash import xxh3_64_digest

from dgm_cli.arrays.file import FileFormat
from dgm_cli.errors import DataError
from dgm_cli.model.model import load_model
from tests.driver import ROOT
from tests.store.stores import ROWS

HEAD = {"format": "dgm-model", "version": 2}


@pytest.fixture(scope="module")
def model(dgm_in):
    dgm = dgm_in("model")
    dgm("tokenize", dgm.write("a.csv", ROWS))
    dgm("train-nb", "--kind", "multinomial")
    return dgm.model


def seal(path):
    content = path.read_bytes()
    path.write_bytes(content + b"DGM-XXH3" + xxh3_64_digest(content))


def refusal(path):
    with pytest.raises(DataError) as caught:
        load_model(path)
    return str(caught.value)


def is_plain(value):
    if type(value) in (dict, list):
        return all(map(is_plain, value.values() if isinstance(value, dict) else value))
    if type(value) is np.ndarray:
        return value.dtype.kind in "biuf"
    return type(value) in (str, int, float, bool, type(None))


def test_joblib_opens_a_model_as_one_plain_dict(model):
    content = joblib.load(model)
    assert is_plain(content)
    assert content.items() >= HEAD.items()
    assert content["labels"] == ["ham", "spam"]
    mapped = joblib.load(model, mmap_mode="r")["classifier"]["log_joint"]["weights"]["data"]
    assert np.array_equal(mapped, load_model(model).classifier.log_joint.weights.data)


def test_a_model_needs_no_store(model, dgm):
    shutil.copy(model, dgm.folder / "alone")
    assert dgm("predict", "-m", "alone", stdin="cash\n").rows[0][1] == "spam"


def test_a_model_cut_or_altered_anywhere_is_refused(model, tmp_path):
    content, path = model.read_bytes(), tmp_path / "model"
    for place in range(0, len(content), 13):
        flipped = content[:place] + bytes([content[place] ^ 16]) + content[place + 1 :]
        for damaged in (content[:place], flipped):
            path.write_bytes(damaged)
            assert str(path) in refusal(path)
    path.write_bytes(content + b"\n")
    assert "cut short or altered" in refusal(path)


def test_files_of_other_programs_are_refused(model, tmp_path):
    fitted = MultinomialNB().fit([[1, 0], [0, 1]], ["a", "b"])
    (tmp_path / "pickle").write_bytes(pickle.dumps(fitted))
    (tmp_path / "text").write_text(ROWS)
    (tmp_path / "folder").mkdir()
    joblib.dump(fitted, tmp_path / "joblib")
    joblib.dump(joblib.load(model), tmp_path / "compressed", compress=3)
    shutil.copy(next(model.parent.glob("segments/*.segment")), tmp_path / "segment")
    for path in tmp_path.iterdir():
        assert "is not a dgm model" in refusal(path)


class Writes:
    """Unpickling this makes a file."""

    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return open, (str(self.path), "w")


def test_nothing_in_a_file_is_run_even_if_its_checksum_is_right(tmp_path):
    path, proof, shared = tmp_path / "model", tmp_path / "proof", [[]]
    for _ in range(60):
        shared = [shared, shared]
    for content, why in [
        (Writes(proof), "it asks to run"),
        (np.array([Writes(proof)], object), "not numeric"),
        (np.zeros(2, [("a", "i4"), ("b", object)]), "not numeric"),
        (shared, "one part twice"),
    ]:
        joblib.dump(HEAD | {"kind": content}, path, protocol=3)
        seal(path)
        assert why in refusal(path)
        assert not proof.exists()


@pytest.mark.parametrize("protocol", [3, 4])
def test_a_newer_model_is_told_from_a_damaged_one(model, tmp_path, protocol):
    joblib.dump(joblib.load(model) | {"version": 3}, tmp_path / "model", protocol=protocol)
    assert "(format 3; this dgm reads 2). Upgrade dgm." in refusal(tmp_path / "model")


def test_a_later_version_reads_an_earlier_file(tmp_path):
    FileFormat("dgm-example", 1).write(tmp_path / "old", {"answer": 42})
    with (tmp_path / "old").open("rb") as stream:
        assert FileFormat("dgm-example", 2).read(stream) == {"answer": 42}


def test_a_file_from_the_oldest_joblib_and_numpy_is_read():
    """Written by `FileFormat.write` under joblib 1.4.2 and numpy 1.26.4."""
    with (ROOT / "tests/data/oldest-libraries.joblib").open("rb") as stream:
        content = FileFormat("dgm-example", 1).read(stream)
    assert content.pop("plain") == [None, True, 2**40, 0.5, "词"]
    assert content.pop("empty").shape == (0,)
    assert list(content) == ["u1", "i4", "i8", "u8", "f4", "f8", ">i4"]
    for code, array in content.items():
        assert array.dtype == np.dtype(code).newbyteorder("=")
        assert array.tolist() == [[0, 1, 2], [3, 4, 5]]
