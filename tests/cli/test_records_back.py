"""`--keep-columns` on JSON, and `--output` to every format but the input's own workbook."""

import csv
import datetime
import gzip
import io
import json
import os
from decimal import Decimal

import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from dgm_cli.compression import read_plain
from tests.cli.good_or_bad import PREDICTED, good_or_bad

OURS = [*PREDICTED, "scores"]
KEEP = "--keep-columns"
AS_JSON = (KEEP, "--format", "jsonl")


@pytest.fixture(scope="module")
def model(dgm_in):
    return good_or_bad(dgm_in("records"))


@pytest.fixture
def predict(dgm, model):
    return lambda *words, **more: dgm("predict", "--model", model, *words, **more)


def spelled(text):
    """A record with its keys in order, repeated ones too, and its numbers as they are spelled."""
    return json.loads(
        text,
        object_pairs_hook=lambda pairs: ("object", pairs),
        parse_int=lambda word: ("number", word),
        parse_float=lambda word: ("number", word),
        parse_constant=lambda word: ("number", word),
        strict=False,
    )[1]


def jsonl(*records):
    return "".join(json.dumps(record) + "\n" for record in records)


def csv_rows(path, delimiter=","):
    text = path.read_bytes().decode("utf-8-sig")
    return list(csv.reader(io.StringIO(text, newline=""), delimiter=delimiter))


def as_object(pairs):
    return "{" + ", ".join(f"{key}:{value}" for key, value in pairs) + "}"


STRINGS = st.builds(json.dumps, st.text(), ensure_ascii=st.booleans()) | st.builds(
    json.dumps, st.text('\ud800\udc80"\\{},: \u2028\x85a')
)
KEYS = STRINGS | st.sampled_from(
    ['"text"', '"Text"', '"id"', '"a"', '"a.a"', '"label"', '"scores"']
)
SCALARS = st.one_of(
    STRINGS,
    st.builds(json.dumps, st.none() | st.booleans() | st.integers() | st.floats()),
    st.sampled_from(["1.0", "1e400", "-0", "1E+2", "0.10", "9" * 5000, '"text"']),
)
VALUES = st.recursive(
    SCALARS,
    lambda inner: (
        st.lists(inner).map(lambda items: f"[{','.join(items)}]")
        | st.lists(st.tuples(KEYS, inner)).map(as_object)
    ),
    max_leaves=8,
)
RECORDS = st.lists(st.lists(st.tuples(KEYS, VALUES), max_size=5).map(as_object), max_size=12)


@pytest.mark.slow
@settings(max_examples=40)
@given(records=RECORDS, as_array=st.booleans())
@example(records=['{"": [{}]}'], as_array=False)
def test_any_json_record_comes_back_equal(dgm, predict, records, as_array):
    records = ['{"text": "great"}', *records]
    path = dgm.write("in.json", f"[{', '.join(records)}]" if as_array else "\n".join(records))
    first = predict(path, *AS_JSON)
    back = list(map(spelled, first.raw.splitlines()))
    assert [record[: -len(OURS)] for record in back] == list(map(spelled, records))
    assert all(dict(record)["predicted_label"] in ("good", "bad") for record in back)
    again = predict(dgm.write("again.jsonl", first.raw), *AS_JSON)
    assert list(map(spelled, again.raw.splitlines())) == back


def test_an_indented_array_comes_back_a_record_on_each_line(dgm, predict):
    records = [{"text": "great  fun", "n": [1, {"a": None}]}, {"text": "awful", "n": {}}]
    for content in (records, {"count": 2, "data": records}):
        back = predict(dgm.write("in.json", json.dumps(content, indent="\t")), *AS_JSON).records
        assert [{key: each[key] for key in each if key not in OURS} for each in back] == records


def test_lines_that_are_no_objects_keep_their_places(dgm, predict):
    path = dgm.write("in.jsonl", '{"text": "a\tb",}\n{"text": "cut\n[1, 2]\n"awful"\n{}\n')
    result = predict(path, *AS_JSON)
    assert [(r.get("text"), bool(r["predicted_label"])) for r in result.records] == [
        ("a\tb", True),
        ('{"text": "cut', False),
        ([1, 2], False),
        ("awful", True),
        (None, True),
    ]
    assert result.stderr.count("warning") == 2


def test_a_users_own_keys_stay_and_an_earlier_runs_go(dgm, predict):
    path = dgm.write("in.jsonl", jsonl({"text": "great", "scores": 1, "explanation": "mine"}))
    first = predict(path, *AS_JSON, "--explain", "--top", 2)
    assert {"scores_2", "explanation_2", "label_2"} < first.records[0].keys()
    assert predict(dgm.write("2.jsonl", first.raw), *AS_JSON).raw == predict(path, *AS_JSON).raw


def test_what_only_looks_like_an_earlier_run_is_kept(dgm, predict):
    foreign = {"text": "great", "predicted_label": "x", "scores": [1]}
    in_key_order = dict.fromkeys(PREDICTED) | {"scores": [1], "scores_2": {}, "text": "great"}
    path = dgm.write("in.jsonl", jsonl(foreign, in_key_order))
    first = predict(path, *AS_JSON, "--with-text")
    for record in first.records:
        assert record.keys() == {*OURS, "scores_2", "text", "text_2"}
        assert (record["scores"], record["predicted_label"]) == ([1], "good")
    assert predict(dgm.write("2.jsonl", first.raw), *AS_JSON, "--with-text").raw == first.raw


def test_a_deep_record_is_kept_in_json_and_refused_in_a_sheet(dgm, predict):
    record = '{"text": "great", "deep": ' + '{"a": ' * 700 + "1" + "}" * 700
    path = dgm.write("in.jsonl", record + "}")
    assert predict(path, *AS_JSON).stdout.startswith(record)
    result = predict(path, KEEP, "--output", "o.csv", code=None)
    assert result.code == 0 or "nested too deeply" in result.stderr  # as Python's stack allows


def test_a_multi_label_model_adds_a_real_list(dgm):
    rows = [(["x"], "apple"), (["y"], "pear"), (["x", "y"], "apple pear"), ([], "stone")]
    records = [{"label": labels, "text": f"{text} n{n}"} for n in range(9) for labels, text in rows]
    dgm("tokenize", "--multi-label", dgm.write("in.jsonl", jsonl(*records)))
    dgm("train-svm")
    expected = [record["label"] for record in records]
    assert [sorted(each["labels"]) for each in dgm.json("predict", "in.jsonl")] == expected
    dgm("predict", "in.jsonl", KEEP, "--only", "y", "--output", "o.parquet")
    found = pq.read_table(dgm.folder / "o.parquet")["predicted_labels"].to_pylist()
    assert list(map(sorted, found)) == [labels for labels in expected if "y" in labels]


def test_records_may_have_any_number_of_different_keys(dgm, predict):
    records = [{"by": {f"user {n}": n}, "text": "great"} for n in range(2500)]
    path = dgm.write("in.jsonl", jsonl(*records))
    assert [each["by"] for each in predict(path, *AS_JSON).records] == [r["by"] for r in records]
    assert "Write JSONL" in predict(path, KEEP, "--output", "o.csv", code=65).stderr


def test_a_late_key_gets_a_column_in_a_file_and_a_warning_in_a_pipe(dgm, predict):
    early = [{"text": "great " * 10_000}] * 100
    path = dgm.write("in.jsonl", jsonl(*early, {"text": "awful", "late": [{"a": 1.50}]}))
    assert "left out the key 'late'" in predict(path, KEEP, "-q").stderr
    assert predict(path, KEEP, "-q", "--output", "o.csv").stderr == ""
    header, *rows = csv_rows(dgm.folder / "o.csv")
    assert (header[:2], rows[0][1], rows[-1][1]) == (["text", "late"], "", '[{"a": 1.5}]')


def sample_table():
    columns = {
        "n": pa.array([1, None, 3], pa.int8()),
        "text": pa.array(["great", "awful", None], pa.large_string()),
        "kind": pa.array(["x", "y", "x"]).dictionary_encode(),
        "at": pa.array([0, 1_000, None], pa.timestamp("ms", "UTC")),
        "price": pa.array([Decimal("1.10"), None, Decimal("3.00")], pa.decimal128(5, 2)),
        "ratio": pa.array([0.1, float("inf"), None], pa.float32()),
        "parts": pa.array([[{"a": 1}], [], None]),
        "raw": pa.array([b"\xff", b"", None]),
    }
    return pa.table(columns, metadata={"made by": "a test"})


def read_back(path):
    if path.suffix == ".parquet":
        return pq.read_table(path).to_pylist()
    if path.suffix == ".xlsx":
        return pd.read_excel(path, dtype=str, engine="openpyxl").to_dict("records")
    content = read_plain(str(path), 10**6).decode("utf-8-sig")
    if ".jsonl" in path.suffixes:
        return list(map(json.loads, content.splitlines()))
    delimiter = "\t" if ".tsv" in path.suffixes else ","
    return list(csv.DictReader(io.StringIO(content, newline=""), delimiter=delimiter))


TEXTS = ['great, "fun" \\ 好', "awful\tmess\nindeed"]
SAVERS = {
    "csv": lambda frame, path: frame.to_csv(path, index=False),
    "tsv": lambda frame, path: frame.to_csv(path, index=False, sep="\t"),
    "jsonl": lambda frame, path: frame.to_json(path, orient="records", lines=True),
    "xlsx": lambda frame, path: frame.to_excel(path, index=False),
    "parquet": lambda frame, path: frame.to_parquet(path),
}


@pytest.mark.slow
@pytest.mark.parametrize("written", SAVERS)
@pytest.mark.parametrize("read", SAVERS)
def test_any_format_goes_to_any_other(dgm, predict, read, written):
    SAVERS[read](pd.DataFrame({"n": [7, 8], "text": TEXTS}), dgm.folder / f"in.{read}")
    result = predict(f"in.{read}", KEEP, "--output", f"out.{written}", "-q")
    assert (result.stdout, result.stderr) == ("", "")
    rows = read_back(dgm.folder / f"out.{written}")
    assert [(str(row["n"]), row["text"], row["predicted_label"]) for row in rows] == [
        ("7", TEXTS[0], "good"),
        ("8", TEXTS[1], "bad"),
    ]
    predict(f"out.{written}", KEEP, "--output", f"again.{written}")
    assert read_back(dgm.folder / f"again.{written}") == rows
    predict(f"in.{read}", KEEP, "--only", "bad", "--output", f"bad.{written}")
    assert [row["text"] for row in read_back(dgm.folder / f"bad.{written}")] == TEXTS[1:]


@pytest.mark.parametrize("name", ["csv", "tsv.gz", "jsonl.zst", "xlsx", "parquet"])
def test_plain_predictions_go_to_a_file_too(dgm, predict, name):
    header = ["--header"] * name.startswith("tsv")
    predict("--output", f"out.{name}", "--top", 2, *header, stdin="great\nawful\n")
    rows = read_back(dgm.folder / f"out.{name}")
    assert [(row["label"], row["label_2"]) for row in rows] == [("good", "bad"), ("bad", "good")]
    predict("--output", f"out.{name}", *header)
    assert read_back(dgm.folder / f"out.{name}") == []


def test_compressed_output_is_what_its_name_says(dgm, predict):
    printed = predict("--format", "csv", stdin="great\n").raw
    for name in ("o.csv.gz", "o.csv.zst"):
        predict("--output", name, stdin="great\n")
    assert gzip.decompress((dgm.folder / "o.csv.gz").read_bytes()) == printed
    assert pa.input_stream(dgm.folder / "o.csv.zst", compression="zstd").read() == printed


@pytest.mark.parametrize("rows", [3, 0])
def test_parquet_keeps_its_schema_and_metadata(dgm, predict, rows):
    pq.write_table(sample_table().slice(0, rows), dgm.folder / "in.parquet", row_group_size=2)
    predict("in.parquet", KEEP, "--output", "out.parquet")
    before, after = (pq.read_table(dgm.folder / name) for name in ("in.parquet", "out.parquet"))
    assert after.drop_columns(PREDICTED).schema.equals(before.schema, check_metadata=True)
    assert after.drop_columns(PREDICTED).to_pylist() == before.to_pylist()
    assert after.schema.types[-3:] == [pa.string(), pa.float64(), pa.string()]


def test_parquet_values_keep_their_meaning_in_json(dgm, predict):
    pq.write_table(sample_table(), dgm.folder / "in.parquet")
    assert predict("in.parquet", *AS_JSON).stdout.startswith(
        '{"n": 1, "text": "great", "kind": "x", "at": "1970-01-01T00:00:00+00:00", "price": 1.10, '
        '"ratio": 0.1, "parts": [{"a": 1}], "raw": "/w==", "predicted_label": "good"'
    )


def test_parquet_files_of_other_types_are_not_joined(dgm, predict):
    for name, number in (("a", 1), ("b", "one")):
        pq.write_table(pa.table({"n": [number], "text": ["great"]}), dgm.folder / f"{name}.parquet")
    result = predict("a.parquet", "b.parquet", KEEP, "--output", "o.parquet", code=65)
    assert "b.parquet has other columns or types than a.parquet" in result.stderr


def test_json_gets_the_parquet_types_that_hold_all_its_values(dgm, predict):
    first = {"text": "great", "n": 1, "tags": [], "in": {"a": None}, "mixed": 1.5, "big": 2**64}
    last = {"text": "awful", "n": 2.5, "tags": ["x"], "in": {"b": True}, "mixed": True, "late": 3}
    result = predict(dgm.write("in.jsonl", jsonl(first, last)), KEEP, "--output", "o.parquet")
    assert "values in 'mixed', 'big', so they are written as text" in result.stderr
    assert pq.read_table(dgm.folder / "o.parquet").drop_columns(PREDICTED).to_pydict() == {
        "text": ["great", "awful"],
        "n": [1.0, 2.5],
        "tags": [[], ["x"]],
        "in": [{"a": None, "b": None}, {"a": None, "b": True}],
        "mixed": ["1.5", "true"],
        "big": [str(2**64), None],
        "late": [None, 3],
    }


@pytest.mark.slow
@settings(max_examples=10)
@given(records=RECORDS)
def test_any_json_record_has_a_row_in_the_other_formats(dgm, predict, records):
    path = dgm.write("in.jsonl", "\n".join(['{"text": "great"}', *records]))
    for name in ("o.parquet", "o.xlsx", "o.csv"):
        predict(path, KEEP, "--output", name)
        assert len(read_back(dgm.folder / name)) == len(records) + 1


@pytest.mark.parametrize("delimiter", [";", "|", "\t"])
def test_csv_keeps_the_inputs_delimiter(dgm, predict, delimiter):
    sheet = f'n{delimiter}text\n1{delimiter}"great{delimiter} fun"\n'
    predict(dgm.write("in.csv", sheet), KEEP, "--output", "o.csv")
    assert [row[:3] for row in csv_rows(dgm.folder / "o.csv", delimiter)] == [
        ["n", "text", "predicted_label"],
        ["1", f"great{delimiter} fun", "good"],
    ]


def test_verbatim_turns_the_guard_off(dgm, predict):
    path = dgm.write("in.csv", "n,text\n1,=great\n")
    for options, cell in (((), "'=great"), (("--verbatim",), "=great")):
        predict(path, KEEP, "--output", "o.csv", *options)
        assert csv_rows(dgm.folder / "o.csv")[1][1] == cell
        assert predict(path, KEEP, *options).raw == (dgm.folder / "o.csv").read_bytes()


def test_a_new_workbook_has_text_as_text_and_numbers_as_numbers(dgm, predict):
    record = {"text": "=1+1", "error": "#N/A", "n": 5, "long": 12345678901234567, "yes": True}
    predict(dgm.write("in.jsonl", jsonl(record)), KEEP, "--output", "o.xlsx")
    cells = openpyxl.load_workbook(dgm.folder / "o.xlsx").active[2][:5]
    assert [cell.value for cell in cells] == ["=1+1", "#N/A", 5, "12345678901234567", True]
    assert "".join(cell.data_type for cell in cells) == "ssnsb"


def test_a_workbooks_dates_and_numbers_keep_their_types_in_parquet(dgm, predict):
    days = [datetime.datetime(2024, 5, 1), datetime.datetime(2024, 5, 1, 12)]
    frame = pd.DataFrame({"text": ["great", "awful"], "day": days, "n": [1, None]})
    frame.to_excel(dgm.folder / "in.xlsx", index=False)
    predict("in.xlsx", KEEP, "--output", "o.parquet")
    table = pq.read_table(dgm.folder / "o.parquet")
    assert (table["day"].to_pylist(), table["n"].to_pylist()) == (days, [1, None])


def test_text_too_long_for_a_cell_is_not_cut(dgm, predict):
    result = predict(KEEP, "--output", "o.xlsx", stdin="great " * 6000, code=65)
    assert "32,767 characters, and row 2" in result.stderr
    assert result.stderr.count("\n") == 1
    assert os.listdir(dgm.folder) == []


@pytest.mark.parametrize("name", ["o.csv", "o.jsonl.gz", "o.xlsx", "o.parquet"])
def test_a_run_that_fails_leaves_the_earlier_output(dgm, predict, name):
    dgm.write("in.jsonl", jsonl(*[{"text": "great " * 5000}] * 200) + "{cut\n")
    earlier = dgm.write(name, "earlier")
    result = predict("in.jsonl", KEEP, "--strict", "--output", name, code=65)
    assert result.stderr.count("\n") == 1
    assert earlier.read_text() == "earlier"
    assert sorted(os.listdir(dgm.folder)) == ["in.jsonl", name]


@pytest.mark.parametrize(
    "words",
    [
        "in/a.csv --output in/../in/a.csv",
        "in/a.csv --output soft.csv",
        "soft.csv --output hard.csv",
        "in --output hard.csv",
        "--files-from list.csv --output in/a.csv",
        "--files-from list.csv --output list.csv",
    ],
)
def test_an_input_is_never_the_output(dgm, predict, words):
    sheet, listing = dgm.write("in/a.csv", "text\ngreat\n"), dgm.write("list.csv", "in/a.csv\n")
    os.symlink(sheet, dgm.folder / "soft.csv")
    os.link(sheet, dgm.folder / "hard.csv")
    assert "is also an input" in predict(*words.split(), code=2).stderr
    assert (sheet.read_text(), listing.read_text()) == ("text\ngreat\n", "in/a.csv\n")


def test_nor_is_the_file_behind_standard_input(dgm, model):
    with (
        dgm.write("a.csv", "great\n").open() as sheet,
        dgm.start("predict", "--model", model, "--output", "a.csv", stdin=sheet) as process,
    ):
        assert b"also an input (standard input)" in process.communicate()[1]


@pytest.mark.parametrize(
    ("words", "code", "message"),
    [
        ("--output o.txt", 2, "End it in .csv"),
        ("--output o.xlsx.gz", 2, "End it in .csv"),
        ("--output o.xlsm", 2, "only as .xlsx"),
        ("--output o.csv --format jsonl", 2, "contradicts"),
        ("--output o.csv --ids", 2, "--ids"),
        ("--output o.xlsx --verbatim", 2, "only to CSV"),
        ("--verbatim", 2, "only to CSV"),
        ("--output nowhere/o.csv", 74, "cannot write nowhere/o.csv"),
    ],
)
def test_an_output_that_cannot_be_is_refused(dgm, predict, words, code, message):
    assert message in predict(*words.split(), stdin="great\n", code=code).stderr
    assert os.listdir(dgm.folder) == []


def test_parquet_without_its_extra_names_the_extra(dgm, predict):
    dgm.write("absent/pyarrow.py", "raise ImportError('No module named pyarrow')")
    without = {"PYTHONPATH": dgm.folder / "absent"}
    result = predict("--output", "o.parquet", env=without, fresh=True, code=2)
    assert "'.[parquet]'" in result.stderr
