"""Keys inside lists, and the exports of annotation tools."""

import json

import pytest

from dgm_cli.errors import DataError
from dgm_cli.sources import decoding, streams
from tests.sources.reading import Reading, write


def lines(folder, *records):
    return write(folder / "rows.jsonl", "".join(json.dumps(record) + "\n" for record in records))


def annotation(*choices, **more):
    result = [{"value": {"choices": list(choices)}, "from_name": "mood", "type": "choices"}]
    return {"id": 1, "completed_by": 1, "result": result, "was_cancelled": False} | more


def task(text, *annotations, key="text"):
    guess = [annotation("guessed")]
    return {
        "annotations": list(annotations),
        "predictions": guess,
        "data": {key: text},
        "project": 7,
    }


def chat(label, *turns):
    return {"label": label, "messages": [{"role": "user", "content": turn} for turn in turns]}


TASKS = [
    task("plain", annotation("a")),
    task("not annotated"),
    task("cancelled", annotation("b", was_cancelled=True)),
    task("redone", annotation("b", was_cancelled=True), annotation("a")),
    task("agreed", annotation("b"), annotation("b")),
    task("reviewed", annotation("a"), annotation("b", ground_truth=True)),
    task("several", annotation("a", "b")),
    task("none", annotation()),
]
LABELS = ["a", None, None, "a", "b", "b", "a\nb", "[]"]


@pytest.mark.parametrize(
    "path",
    [
        None,
        "annotations.result.value.choices",
        "annotations[].result[].value.choices",
        "Annotations[*].result.0.value.choices[]",
    ],
)
def test_label_studio_gives_only_the_annotations_that_stand(tmp_path, path):
    export = write(tmp_path / "export.json", json.dumps(TASKS, indent=2))
    reading = Reading(export, label_column=path, multi_label=True)
    assert reading.pairs == list(zip(LABELS, [t["data"]["text"] for t in TASKS], strict=True))
    assert [d.text for d in reading.twin(export).documents] == [text for _, text in reading.pairs]


@pytest.mark.parametrize("name", ["task.json", "1"])
def test_a_lone_task_is_a_record_whatever_its_text_is_called(tmp_path, name):
    lone = task("a long story", annotation("a"), key="story") | {"predictions": []}
    assert Reading(write(tmp_path / name, json.dumps(lone))).pairs == [("a", "a long story")]


@pytest.mark.parametrize("path", [None, "annotations.result.value.choices"])
def test_the_annotated_tasks_may_come_last(tmp_path, monkeypatch, path):
    monkeypatch.setattr(streams, "BLOCK", 1000)
    monkeypatch.setattr(decoding, "BLOCK", 1000)
    export = lines(tmp_path, *[task("early")] * 50, task("late", annotation("a")))
    assert Reading(export, label_column=path).pairs == [(None, "early")] * 50 + [("a", "late")]


@pytest.mark.parametrize(
    ("columns", "text"),
    [
        ((), "one\ntwo"),
        (("messages",), "one\ntwo"),
        (("messages.content",), "one\ntwo"),
        (("messages[0].content",), "one"),
        (("messages.-1.content",), "two"),
    ],
)
def test_the_turns_of_a_chat_are_its_text(tmp_path, columns, text):
    in_parts = chat("b", "one", [{"type": "text", "text": "two"}, {"type": "image"}])
    reading = Reading(lines(tmp_path, chat("a", "one", "two"), in_parts), text_columns=columns)
    assert reading.pairs == [("a", text), ("b", text)]
    assert [d.text for d in reading.twin(lines(tmp_path, in_parts)).documents] == [text]


@pytest.mark.parametrize(
    ("record", "label"),
    [
        ({"id": 1, "data": "hi", "label": ["a", "b"], "Comments": []}, "a\nb"),
        ({"text": "hi", "label": []}, "[]"),
        ({"text": "hi", "label": [[0, 2, "name"]]}, None),
        ({"text": "hi", "annotations": [{"label": 4, "user": 1}]}, "4"),
        ({"text": "hi", "annotations": [{"label": 4, "start_offset": 0}]}, None),
        ({"text": "hi", "accept": ["a"], "answer": "accept", "options": [{"text": "A"}]}, "a"),
        ({"text": "hi", "accept": ["a"], "answer": "ignore"}, None),
        ({"text": "hi", "label": "a", "answer": "reject", "_task_hash": 1}, None),
        ({"text": "hi", "label": "a", "answer": "reject"}, "a"),
        ({"text": "hi", "cats": {"a": 1.0, "b": 0.0, "c": True}}, "a\nc"),
        ({"text": "hi", "mood": {"choices": ["a", "b"]}, "annotator": 1}, "a\nb"),
        ({"text": "hi", "quiz": {"choices": ["a", "b"]}, "accept": True}, None),
        ({"id": 1, "annotation": "hi"}, None),
        ({"text": "hi", "annotation": "a", "prediction": [{"label": "b", "score": 1}]}, "a"),
        ({"text": "hi", "mood.responses": ["a"], "mood.suggestion": "b"}, "a"),
        ({"text": "hi", "labels": [{"id": 3, "name": "a"}]}, "a"),
        (
            {
                "status": "completed",
                "fields": {"prompt": "hi"},
                "suggestions": {"mood": {"value": "c", "agent": "model"}},
                "responses": {
                    "mood": [
                        {"value": "a", "user_id": "x"},
                        {"value": "b", "user_id": "y", "status": "discarded"},
                    ]
                },
            },
            "a",
        ),
    ],
)
def test_other_tools_exports_need_no_options(tmp_path, record, label):
    assert Reading(lines(tmp_path, record, record), multi_label=True).pairs == [(label, "hi")] * 2


def test_a_comment_may_come_before_an_array(tmp_path):
    export = write(tmp_path / "export.json", "// exported\n" + json.dumps(TASKS[:1]))
    assert Reading(export).pairs == [("a", "plain")]


def test_an_empty_list_is_no_text(tmp_path):
    reading = Reading(lines(tmp_path, {"label": "a", "text": []}, {"label": "b", "text": ["hi"]}))
    assert reading.pairs == [("b", "hi")]


def test_plain_keys_come_first_and_a_longer_text_in_a_list_is_named(tmp_path):
    record = {"label": "a", "remark": "hi", "replies": [{"text": "a longer answer"}]}
    reading = Reading(lines(tmp_path, record, record))
    assert reading.pairs == [("a", "hi")] * 2
    assert "not 'replies.text'" in reading.notes


def test_a_wrong_path_is_refused_with_those_that_there_are(tmp_path):
    with pytest.raises(DataError, match=r"no column 'messages\.body'.*'messages\.content'"):
        Reading(lines(tmp_path, chat("a", "x"), chat("b", "y")), text_columns=("messages.body",))
