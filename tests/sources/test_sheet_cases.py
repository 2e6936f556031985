"""Exports as other programs write them. `expected.json` says what each case is about."""

import json

import pytest

from tests.driver import ROOT

FOLDER = ROOT / "tests" / "data" / "sheets"
CASES = json.loads((FOLDER / "expected.json").read_text("utf-8"))


@pytest.mark.parametrize("name", CASES)
def test_each_case_reads_as_expected(dgm, name):
    case = CASES[name]
    records = dgm.json("tokenize", FOLDER / name, *case["args"], "--print")
    tokens = {token for record in records for token in record["tokens"]}
    assert len(records) == case["documents"], case["why"]
    assert [record["label"] for record in records] == case["labels"], case["why"]
    assert set(case["has"]) - tokens == set(), case["why"]
    assert set(case["lacks"]) & tokens == set(), case["why"]
