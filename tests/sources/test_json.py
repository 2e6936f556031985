"""JSON Lines and arrays."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from dgm_cli.errors import DataError
from dgm_cli.sources import decoding, streams
from tests.sources.reading import Reading, write


@given(
    texts=st.lists(st.text(alphabet='a中 ",[]{}\\\n/\u2028😀').filter(str.strip), max_size=5),
    indent=st.sampled_from([None, 0, 2]),
    escaped=st.booleans(),
    block=st.integers(4, 40),
)
def test_an_array_reads_the_same_wherever_its_blocks_end(
    tmp_path, monkeypatch, texts, indent, escaped, block
):
    monkeypatch.setattr(streams, "BLOCK", block)
    monkeypatch.setattr(decoding, "BLOCK", block)
    rows = [{"label": 1.5, "text": text, "more": [True, None]} for text in texts]
    path = write(tmp_path / "a.json", json.dumps(rows, indent=indent, ensure_ascii=escaped))
    assert Reading(path).pairs == [("1.5", text.strip()) for text in texts]


def test_line_separators_stay_inside_strings_and_lone_surrogates_are_replaced(tmp_path):
    path = write(tmp_path / "a.jsonl", '{"label":"\\udc80","text":"a\u2028b\x85c \\ud83d"}\n')
    assert Reading(path).pairs == [("\ufffd", "a\u2028b\x85c \ufffd")]


def test_a_bad_line_is_named_and_costs_no_other(tmp_path):
    lines = ['{"text": "cut', '{"label":"a","text":"one"}', "[1]", '{"label":["a","b"],"text":"x"}']
    lines += ["[" * 100_000, '{"text":"x"} y', '{"label":null,"text":"two"}']
    path = write(tmp_path / "a.jsonl", "\n".join(lines))
    reading = Reading(path)
    assert reading.pairs == [("a", "one"), (None, "two")]
    assert [record.id for record in reading.skipped] == [f"{path}:{n}" for n in (1, 3, 4, 5, 6)]


def test_objects_are_named_by_the_line_they_start_on(tmp_path):
    path = write(tmp_path / "a.json", '[\n{"text":\n"a"},\n{"text":"b"}, {"text":"c"},\n]')
    assert [d.id for d in Reading(path).documents] == [f"{path}:{n}" for n in (2, 4, "4#2")]


@pytest.mark.parametrize("content", ['[{"text":"a"},', '[{"text":"a"},{"te', '[{"text":a}\n,1]'])
def test_a_broken_array_is_refused(tmp_path, content):
    with pytest.raises(DataError, match="JSON"):
        Reading(write(tmp_path / "a.json", content))


def test_nested_keys_are_columns(tmp_path):
    path = write(tmp_path / "a.jsonl", '{"id":7,"data":{"says":"hi"},"label":true}')
    (document,) = Reading(path, text_columns=("data.says",)).documents
    assert (document.key, document.label, document.text) == ("7", "true", "hi")


def test_the_first_label_may_come_late(tmp_path):
    unlabelled = json.dumps({"text": "word " * 200}) + "\n"
    path = write(tmp_path / "a.jsonl", unlabelled * 1500 + '{"text":"last","label":"a"}')
    assert Reading(path).pairs[-1] == ("a", "last")
