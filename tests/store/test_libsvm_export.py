"""The LIBSVM export, in the programs that it is for."""

import csv
import io
import json
import shutil
import subprocess

import pytest

from tests.store.stores import held

WORDS = ["ant", "bee", "cow", "doe"]
LABEL_SETS = [
    ["DESC:def", "HUM:ind", "12:30"],
    ["a 7:1 b", "ends:", ":", 'a "tab"\there # x'],
    ["垃圾：邮件", "back\\:slash"],
    ["0.25", "0.5", "0.75"],
    ["4294967296", "8589934592", "1"],
    ["-1", "7", "30"],
]


def export(dgm, labels):
    rows = io.StringIO()
    csv.writer(rows).writerows([("label", "text"), *list(zip(labels, WORDS, strict=False)) * 5])
    dgm("tokenize", dgm.write("a.csv", rows.getvalue()))
    said = dgm("store", "export", "out.svm").stderr
    return said, (dgm.folder / "out.svm").read_text().splitlines()


@pytest.mark.parametrize("labels", LABEL_SETS)
@pytest.mark.parametrize("program", ["svm", "liblinear"])
def test_the_real_programs_learn_every_class(dgm, program, labels):
    if not shutil.which(f"{program}-train"):
        pytest.skip(f"needs {program}-train")
    export(dgm, labels)
    for command in ("train -c 10 out.svm model", "predict out.svm model answers"):
        run = subprocess.run(
            f"{program}-{command}".split(), cwd=dgm.folder, check=True, capture_output=True
        )
    assert b"Accuracy = 100%" in run.stdout
    assert f"nr_class {len(labels)}\n" in (dgm.folder / "model").read_text()


@pytest.mark.parametrize("labels", LABEL_SETS)
def test_the_comment_is_the_label_as_json_and_marks_the_export_as_ours(dgm, labels):
    _, lines = export(dgm, labels)
    assert [json.loads(line.split(" # ", 1)[1]) for line in lines] == labels * 5
    dgm("store", "export", "out.svm")
    dgm("store", "export", dgm.write("theirs.svm", "1 1:1\n"), code=2)


@pytest.mark.parametrize(
    ("labels", "numbers", "warning"),
    [
        (["-1", "7"], ["-1", "7"], None),
        (["1.5", "2.5"], ["1.5", "2.5"], "drop the fractions"),
        (["1.2", "1.7"], ["0", "1"], "numbered the labels from 0"),
    ],
)
def test_numbers_stay_unless_libsvm_would_merge_them(dgm, labels, numbers, warning):
    said, lines = export(dgm, labels)
    assert [line.split()[0] for line in lines[:2]] == numbers
    assert warning in said if warning else "warning" not in said


def test_an_index_that_liblinear_refuses_is_named(dgm):
    dgm("tokenize", dgm.write("a.svm", "1 0:1 3:1\n2 1:1\n"))
    assert "indices, 0 to 3, but LIBLINEAR" in dgm("store", "export", "out.svm").stderr


def test_every_spelling_of_a_number_is_one_label(dgm):
    spellings = ["1", "1.0", "+1", "1e0", "01", "10E-1", "1.", "-0", "0.0", ".50", "5e-1"]
    dgm("tokenize", dgm.write("a.svm", "".join(f"{label} 1:1\n" for label in spellings)))
    assert held(dgm.store) == ["0.5: 1=1"] * 2 + ["0: 1=1"] * 2 + ["1: 1=1"] * 7
