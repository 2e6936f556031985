"""Input that is not what it is taken for: binary formats, JSON as lines, and stray vectors."""

import gzip
import io
import pickle
import sqlite3
import subprocess
import tarfile

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from tests.driver import program
from tests.sources.forms import CSV, JSONL, OBJECTS, WESTERN_FORMS
from tests.sources.reading import Reading, write
from tests.sources.test_archives import zipped

FRAME = pd.DataFrame(OBJECTS)


def written(save):
    out = io.BytesIO()
    save(out)
    return out.getvalue()


def tar(out):
    with tarfile.open(fileobj=out, mode="w") as archive:
        member = tarfile.TarInfo("a.csv")
        member.size = 100 * len(CSV.encode())
        archive.addfile(member, io.BytesIO(100 * CSV.encode()))


def arrow_stream(out):
    table = pa.Table.from_pylist(OBJECTS)
    with pa.ipc.new_stream(out, table.schema) as stream:
        stream.write(table)


def sqlite():
    database = sqlite3.connect(":memory:")
    FRAME.to_sql("rows", database)
    return database.serialize()


BINARIES = {
    "a.tar": (written(tar), "a tar archive"),
    "a.tgz": (gzip.compress(written(tar)), "a tar archive"),
    "a.7z": (b"7z\xbc\xaf\x27\x1c\0\4" + bytes(24), "a 7z archive"),
    "a.rar": (b"Rar!\x1a\x07\x01\0" + bytes(24), "a RAR archive"),
    "a.pdf": (b"%PDF-1.4\n1 0 obj\n<< /Type /Catalog >>\nendobj\n", "a PDF document"),
    "a.docx": (zipped({"[Content_Types].xml": "", "word/document.xml": ""}), "a Word document"),
    "a.db": (sqlite(), "an SQLite database"),
    "a.feather": (written(FRAME.to_feather), "an Arrow or Feather file"),
    "feather.parquet": (written(FRAME.to_feather), "an Arrow or Feather file"),
    "a.arrow": (written(arrow_stream), "an Arrow or Feather file"),
    "a.orc": (FRAME.to_orc(), "an ORC file"),
    "a.avro": (b"Obj\x01\x04\x14avro.codec\x08null", "an Avro file"),
    "a.pkl": (pickle.dumps(["long text " * 2000]), "a Python pickle"),
    "a.npy": (written(lambda out: np.save(out, ["some text " * 50])), "a NumPy array file"),
    "a.npz": (written(lambda out: np.savez(out, x=[1])), "a NumPy array file"),
    "png.csv": (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR", "an image (PNG)"),
    "a.sav": (b"$FL2@(#) SPSS DATA FILE".ljust(64) + b"\2\0\0\0", "an SPSS file"),
    "old.dta": (written(FRAME[["label"]].to_stata), "a Stata file"),
    "new.dta": (written(lambda out: FRAME.to_stata(out, version=118)), "a Stata file"),
    "a.doc": (b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1" + bytes(100), "an old or encrypted Office file"),
}


@pytest.fixture(scope="module")
def trained(dgm_in):
    dgm = dgm_in("trained")
    dgm("tokenize", dgm.write("train.csv", CSV))
    dgm("train-nb")
    return dgm


@pytest.mark.parametrize("name", BINARIES)
def test_a_binary_format_is_named_for_what_it_is(tmp_path, name):
    content, what = BINARIES[name]
    path = write(tmp_path / name, content)
    for reading in (Reading(path), Reading(tmp_path), Reading(path, encoding="latin-1")):
        assert reading.documents == []
        assert reading.skipped[0].reason.startswith(f"is {what}")
        assert "--encoding" not in reading.skipped[0].reason


@pytest.mark.parametrize("name", ["a.pdf", "a.docx", "a.tgz", "a.db"])
def test_it_is_named_in_a_pipe_too(trained, name):
    content, what = BINARIES[name]
    result = trained("predict", "-q", "--strict", stdin=content, code=65)
    assert what in result.stderr
    assert not result.stdout


def test_models_are_named(trained):
    assert "a dgm model" in trained("predict", trained.model).stderr
    trained.write("lines.txt", "__label__a one\n__label__b two\n")
    learn = [
        "supervised",
        "-input",
        "lines.txt",
        "-output",
        "fast",
        "-thread",
        "1",
        "-verbose",
        "0",
    ]
    subprocess.run([program("fasttext"), *learn], cwd=trained.folder, check=True)
    assert "a fastText model" in trained("predict", "fast.bin").stderr


@pytest.mark.parametrize("word", ["PARENT", "ORCHESTRAS OF THE WORLD", "ID3", "MZ", "BMW", "FEA1"])
def test_a_text_may_open_like_a_binary_format(tmp_path, word):
    text = f"{word} {'is how this text opens, ' * 5}and it has a stray \x01."
    assert Reading(write(tmp_path / "a.txt", text)).pairs == [(None, text)]


@pytest.mark.parametrize("content", [JSONL, "\ufeff\n" + JSONL, WESTERN_FORMS["indented.json"]])
def test_json_that_is_piped_in_as_lines_gets_one_warning(trained, content):
    assert trained("predict", "-q", stdin=content).stderr.count("--input-format jsonl") == 1


@pytest.mark.parametrize(
    ("options", "content"),
    [
        (["--input-format", "jsonl"], JSONL),
        (["--input-format", "lines"], JSONL),
        (["--lines"], JSONL),
        ([], "{name} has won\n[ad] buy now\n"),
    ],
)
def test_lines_that_are_meant_get_none(trained, options, content):
    assert trained("predict", "-q", *options, stdin=content).stderr == ""


REVIEWS = {"pos/1.txt": "a fine film", "pos/2.txt": "fine", "neg/1.txt": "a dull film"}
VECTORS = "9 0:9 1:1 2:4\n1 0:2 5:1\n"


@pytest.mark.parametrize("source", ["train", "train.zip"])
@pytest.mark.parametrize("stray", ["labeledBow.feat", "unsupBow.feat", "a.libsvm", "pos/0.feat"])
def test_vectors_in_a_folder_of_text_are_named_and_skipped(dgm, stray, source):
    files = REVIEWS | {stray: VECTORS, "z.feat": VECTORS, "urls_pos.txt": "http://example.org/1\n"}
    dgm.write("train.zip", zipped(files))
    for name, content in files.items():
        dgm.write(f"train/{name}", content)
    results = [dgm("tokenize", source), dgm("tokenize", source)]
    dgm("train-nb")
    results += [dgm("predict", source, "-q"), dgm("evaluate", source)]
    assert all("holds 4 documents" in each.stderr for each in results[:2])
    assert all(f"skipped {source}/{stray}: holds LIBSVM" in each.stderr for each in results)


def test_a_folder_of_vectors_is_read_as_vectors(tmp_path):
    for name in ("a/1.feat", "b/1.feat"):
        write(tmp_path / name, VECTORS)
    assert Reading(tmp_path).cells == 2 * [{"0": "9", "1": "1", "2": "4"}, {"0": "2", "5": "1"}]
