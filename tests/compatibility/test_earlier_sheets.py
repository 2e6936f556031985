"""Rows that release 1.0 read in another way stay known to its store."""

import shutil

import pytest

from tests.driver import ROOT
from tests.store.stores import held

FOLDER = ROOT / "tests" / "data" / "earlier-sheets"  # 1.0 made `store` of each file in turn
ROWS = {"1-titles.csv": 2, "2-guarded.csv": 3, "3-glued.txt": 3, "4-run-on.csv": 3}


@pytest.mark.parametrize("name", ROWS)
def test_none_is_added_again_and_each_can_be_forgotten(dgm, name):
    shutil.copytree(FOLDER / "store", dgm.store)
    for _ in range(2):
        said = dgm("tokenize", dgm.write(name, (FOLDER / name).read_bytes() + b"\n")).stderr
        assert "0 added" in said
        assert "replaced" not in said
    dgm("forget", name)
    assert len(held(dgm.store)) == sum(ROWS.values()) - ROWS[name]


def test_labels_that_held_a_first_word_are_corrected(dgm):
    shutil.copytree(FOLDER / "store", dgm.store)
    dgm("tokenize", FOLDER / "3-glued.txt")
    assert {row.partition(":")[0] for row in held(dgm.store)} == {"bug", "idea"}


def test_a_store_of_bodies_takes_no_title_from_new_rows(dgm):
    dgm("tokenize", dgm.write("a.csv", "label,body\nx,one\n"))
    dgm("tokenize", dgm.write("b.csv", "label,title,body\nx,two,three\n"))
    assert held(dgm.store) == ["x: one", "x: three"]


def test_a_row_that_1_0_would_have_cut_to_another_is_known_as_itself(dgm):
    rows = "label,text,\nx,well,\nx,fine,\nx,well, then\n"
    dgm("tokenize", dgm.write("a.csv", rows))
    assert "0 added" in dgm("tokenize", dgm.write("b.csv", rows)).stderr
