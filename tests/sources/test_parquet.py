"""Parquet files as pyarrow, pandas, Spark and Hugging Face's datasets write them."""

import datetime
import decimal
import gzip
import io
import json
import random
import uuid

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from dgm_cli.errors import DataError
from tests.sources.forms import CSV, OBJECTS, WESTERN
from tests.sources.reading import Reading, write

TABLE = pa.Table.from_pylist(OBJECTS)


def parquet(table, **settings):
    out = io.BytesIO()
    pq.write_table(pa.table(table), out, **settings)
    return out.getvalue()


def typed(kind):
    return parquet(TABLE.cast(pa.schema({"label": kind, "text": kind})))


def with_features(columns, **features):
    metadata = {"huggingface": json.dumps({"info": {"features": features}})}
    return parquet(pa.table(columns).replace_schema_metadata(metadata))


FORMS = {
    "plain.parquet": parquet(TABLE),
    "no-suffix": parquet(TABLE),
    "misnamed.csv": parquet(TABLE),
    "packed.parquet.gz": gzip.compress(parquet(TABLE)),
    "packed-inside.parquet.gz": parquet(TABLE, compression="gzip"),
    "groups.parquet": parquet(TABLE, row_group_size=1, compression="zstd"),
    "bytes.parquet": typed(pa.binary()),
    "large.parquet": typed(pa.large_string()),
    "categories.parquet": pd.DataFrame(OBJECTS).astype("category").to_parquet(),
    "index.parquet": pd.DataFrame(OBJECTS, index=[9, 4, 7, 1, 2, 5]).to_parquet(),
    "unknown-names.parquet": pd.DataFrame(WESTERN, list("abcdef"), ["v1", "v2"]).to_parquet(),
    "lists.parquet": parquet({"Labels": [[a] for a, _ in WESTERN], "Text": TABLE["text"]}),
    "classes.parquet": with_features(
        {"text": TABLE["text"], "label": [0, 1] * 3},
        label={"names": ["ham", "spam"], "_type": "ClassLabel"},
    ),
}


@pytest.mark.parametrize("name", FORMS)
def test_it_reads_like_the_same_rows_in_a_csv(tmp_path, name):
    reading = Reading(write(tmp_path / name, FORMS[name]))
    twin = Reading(write(tmp_path / "twin.csv", CSV))
    assert reading.pairs == WESTERN
    assert [each.digest for each in reading.documents] == [each.digest for each in twin.documents]
    assert reading.documents[-1].id == f"{tmp_path / name}:6"


def test_it_is_trained_on_and_predicted_from_a_file_or_a_pipe(dgm):
    dgm("tokenize", "-", stdin=FORMS["plain.parquet"])
    dgm("train-nb")
    dgm.write("new.parquet", FORMS["index.parquet"])
    labels = [label for label, _ in WESTERN]
    assert [row["label"] for row in dgm.json("predict", "new.parquet")] == labels
    assert [row["label"] for row in dgm.json("predict", stdin=FORMS["no-suffix"])] == labels


def test_a_text_that_opens_with_its_signature_is_text(tmp_path):
    text = "PAR1\nis a receptor"
    assert Reading(write(tmp_path / "note.txt", text)).pairs == [(None, text)]


@pytest.mark.parametrize(
    ("array", "cell"),
    [
        (pa.array([2**62 + 1]), "4611686018427387905"),
        (pa.array([0.1], pa.float32()), "0.1"),
        (pa.array([3.0]), "3"),
        (pa.array([float("nan")]), ""),
        (pa.array([False]), "false"),
        (pa.array([None]), ""),
        (pa.array([decimal.Decimal("1.50")]), "1.50"),
        (pa.array([datetime.date(2024, 3, 1)]), "2024-03-01"),
        (
            pa.array([datetime.datetime(2024, 3, 1, 9, 5)], pa.timestamp("ns")),
            "2024-03-01 09:05:00",
        ),
        (pa.array([1], pa.timestamp("ns", "UTC")), "1970-01-01 00:00:00.000000001Z"),
        (pa.array([b"caf\xe9"]).view(pa.string()), "caf\ufffd"),
        (pa.array([uuid.UUID(int=1).bytes], pa.uuid()), str(uuid.UUID(int=1))),
        (pa.array([[[1, 2], None, [3]]]), "1\n2\n3"),
        (pa.array([[1, 2]], pa.list_(pa.int8(), 2)), "1\n2"),
        (pa.array([[]], pa.list_(pa.string())), ""),
    ],
    ids=lambda value: str(getattr(value, "type", "")),
)
def test_a_value_of_any_type_becomes_a_cell(tmp_path, array, cell):
    file = write(tmp_path / "a.parquet", parquet({"text": ["words"], "value": array}))
    assert Reading(file, keep_columns=True).documents[0].original.cells == ["words", cell]


def test_nested_names_reach_through_structs_lists_and_maps(tmp_path):
    columns = {
        "meta": [{"tag": "a"}, None],
        "turns": [[{"say": "hello"}, None, {"say": "there"}], [{"say": "bye"}]],
        "more": pa.array([[("k", "v")], None], pa.map_(pa.string(), pa.string())),
    }
    file = write(tmp_path / "a.parquet", parquet(columns))
    reading = Reading(file, label_column="meta.tag", text_columns=("turns.say", "more.value"))
    assert reading.pairs == [("a", "hello\nthere\nv"), (None, "bye")]


def test_a_null_is_unlabelled_and_an_empty_list_has_no_label(tmp_path):
    columns = {"labels": [["a", "b"], [], None, ["b", None]], "text": list("wxyz")}
    reading = Reading(write(tmp_path / "a.parquet", parquet(columns)), multi_label=True)
    assert [label for label, _ in reading.pairs] == ["a\nb", "[]", None, "b"]


def test_a_table_has_the_cells_of_its_csv(tmp_path):
    frame = pd.DataFrame(
        {"label": [1.0, None, 0.0], "size": [1.234, None, 1e20], "ok": [True, False, True]},
        [5, 3, 8],
    )
    ours = Reading(write(tmp_path / "a.parquet", frame.to_parquet()), table=True)
    twin = Reading(write(tmp_path / "a.csv", frame.to_csv()), table=True)
    assert (ours.cells, ours.pairs) == (twin.cells, twin.pairs)
    assert ours.cells[1] == {"ok": "false"}


CLASSES = {"names": ["neg", "pos"], "_type": "ClassLabel"}


@pytest.mark.parametrize("feature", [[CLASSES], {"feature": CLASSES, "_type": "Sequence"}])
def test_lists_of_class_numbers_get_their_names(tmp_path, feature):
    content = with_features({"text": ["a", "b"], "labels": [[1, 0], []]}, labels=feature)
    reading = Reading(write(tmp_path / "a.parquet", content), multi_label=True)
    assert reading.pairs == [("pos\nneg", "a"), ("[]", "b")]


def test_class_numbers_stay_numbers_for_a_model_that_learned_numbers(tmp_path):
    content = with_features({"text": list("abc"), "label": [1, 0, -1]}, label=CLASSES)
    file = write(tmp_path / "a.parquet", content)
    assert Reading(file).pairs == [("pos", "a"), ("neg", "b"), (None, "c")]
    assert Reading(file, trained_labels=("0", "1")).pairs == [("1", "a"), ("0", "b"), (None, "c")]


def test_a_folder_of_parts_is_read_without_its_bookkeeping(tmp_path):
    for number in range(2):
        write(tmp_path / f"part-{number}.snappy.parquet", parquet(TABLE.slice(3 * number, 3)))
        write(tmp_path / f".part-{number}.snappy.parquet.crc", b"crc\0\0\0\2\0")
    write(tmp_path / "_SUCCESS", "")
    pq.write_metadata(TABLE.schema, tmp_path / "_common_metadata")
    reading = Reading(tmp_path)
    assert (reading.pairs, reading.skipped) == (WESTERN, [])


@pytest.mark.parametrize("by", [["label"], ["year"], ["year", "label"]])
def test_partition_folders_are_columns_and_not_classes(tmp_path, by):
    frame = pd.DataFrame({"label": ["a/b", "c", None], "text": list("xyz"), "year": [1, 2, 2]})
    frame.to_parquet(tmp_path, partition_cols=by)
    assert set(Reading(tmp_path).pairs) == {("a/b", "x"), ("c", "y"), (None, "z")}


def test_every_row_keeps_its_place_and_its_record(tmp_path):
    rows = [{"label": "a", "text": f"row {number}"} for number in range(2500)]
    rows[1200], rows[1201] = {"label": None, "text": None}, {"label": "label", "text": "text"}
    table = pa.Table.from_pylist(rows).replace_schema_metadata({"by": "me"})
    file = write(tmp_path / "a.parquet", parquet(table, row_group_size=1100))
    originals = [d.original for d in Reading(file, needs_labels=False, keep_columns=True).documents]
    assert [each.place for each in originals] == list(range(1, 2501))
    assert [batch.slice(n, 1).to_pylist()[0] for batch, n in (o.record for o in originals)] == rows
    assert originals[-1].record[0].schema.equals(table.schema, check_metadata=True)


@pytest.mark.parametrize("content", [FORMS["plain.parquet"][:-20], b"PAR1", b""], ids=len)
def test_a_file_that_was_cut_short_is_refused(dgm, content):
    result = dgm("tokenize", dgm.write("a.parquet", content), code=65)
    assert "a.parquet: cannot be read as Parquet" in result.stderr


def test_damage_anywhere_is_an_error_of_ours_or_harmless(tmp_path):
    sound, chance, failures = parquet(TABLE, write_page_checksum=True), random.Random(1), 0
    for _ in range(300):
        damaged = bytearray(sound)
        damaged[chance.randrange(5, len(sound))] ^= 1 << chance.randrange(8)
        try:
            Reading(write(tmp_path / "a.parquet", damaged))
        except DataError:
            failures += 1
    assert failures > 100


def test_without_pyarrow_it_says_how_to_install_it(dgm):
    dgm.write("hidden/pyarrow.py", "raise ModuleNotFoundError(\"No module named 'pyarrow'\")")
    dgm.write("data/a.parquet", FORMS["plain.parquet"])
    result = dgm("tokenize", "data", env={"PYTHONPATH": "hidden"}, fresh=True, code=2)
    assert "pip install '.[parquet]'" in result.stderr
