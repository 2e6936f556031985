"""Awkward mail, and exports as other programs write them. `expected.json` describes each case."""

import json

import pytest

from tests.driver import ROOT


def cases():
    for folder in (ROOT / "tests" / "data" / kind for kind in ("mail-field", "sheets")):
        for name, case in json.loads((folder / "expected.json").read_text("utf-8")).items():
            yield pytest.param(folder / name, case, id=name)


@pytest.mark.parametrize(("path", "case"), list(cases()))
def test_each_case_reads_as_expected(dgm, path, case):
    records = dgm.json("tokenize", path, *case["args"], "--print")
    tokens = {token for record in records for token in record["tokens"]}
    labels = case["labels"] or [None] * len(records)
    assert len(records) == case["documents"], case["why"]
    assert [record["label"] for record in records] == labels, case["why"]
    assert set(case["has"]) - tokens == set(), case["why"]
    assert set(case["lacks"]) & tokens == set(), case["why"]
