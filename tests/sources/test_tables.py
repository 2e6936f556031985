"""Attributes, and the many spellings of a number."""

import pytest

from dgm_cli.errors import DataError
from dgm_cli.records import Form
from dgm_cli.sources.options import DecimalMark
from tests.sources.forms import workbook
from tests.sources.reading import Reading, write

CLEAN = "label,size,seen\n1,1234.5,true\n0,0.25,false\n1,1200,\n"
CELLS = [{"size": "1234.5", "seen": "true"}, {"size": "0.25", "seen": "false"}, {"size": "1200"}]
TWINS = {
    "german.csv": "Label;Size;Seen\n1;1.234,5;TRUE\n0;0,25;FALSE\n1;1.200;\n",
    "french.csv": "label;size;seen\n1;1\u202f234,50;true\n0;,25;false\n1;1\u00a0200;\n",
    "swiss.csv": "label;size;seen\n1;1'234.5;true\n0;0.25;false\n1;1'200;\n",
    "american.csv": 'label,size,seen\n1,"1,234.5",true\n0,.25,false\n1,"1,200",\n',
    "pandas.csv": ",label,size,seen\n0,1.0,1.2345e3,True\n1,0.0,2.5E-1,False\n2,1.0,1200.0,\n",
    "wide.txt": "seen\t size \tlabel\ntrue\t１２３４.５\t1\nfalse\t+0.25\t0\n\t1200\t1\n",
    "failed-formula.csv": CLEAN.replace("1200,", "1200,#DIV/0!"),
    "totals.csv": CLEAN + "Total,2434.75,\n",
    "rows.jsonl": '{"label":1,"size":1234.5,"seen":true}\n{"seen":false,"size":"0.25","label":0}\n'
    '{"label":1.0,"size":1200,"seen":null}\n',
    "book.xlsx": workbook(
        S=[["label", "size", "seen"], [1, 1234.5, True], [0, 0.25, False], [1, 1200]]
    ),
}


@pytest.fixture
def clean(tmp_path):
    return Reading(write(tmp_path / "clean.csv", CLEAN), table=True)


@pytest.mark.parametrize("name", TWINS)
def test_a_table_reads_as_its_clean_twin(tmp_path, clean, name):
    path = write(tmp_path / name, TWINS[name])
    for reading in Reading(path, table=True), clean.twin(path):
        assert reading.cells == CELLS
        assert [(d.label, d.digest) for d in reading.documents] == [
            (d.label, d.digest) for d in clean.documents
        ]


def test_a_model_takes_its_own_columns_and_no_others(tmp_path, clean):
    twin = clean.twin(write(tmp_path / "a.csv", "note,SEEN,size\nx,true,3\n"))
    assert twin.cells == [{"size": "3", "seen": "true"}]
    with pytest.raises(DataError, match=r"lacks 1 column .*'seen'"):
        clean.twin(write(tmp_path / "b.csv", "label,size\n1,3\n"))


def test_a_table_without_a_header_has_a_twin_without_its_label(tmp_path):
    training = Reading(write(tmp_path / "a.data", "1,2,x\n3,4,y\n"), table=True, label_column="3")
    assert training.cells == [{"1": "1", "2": "2"}, {"1": "3", "2": "4"}]
    assert training.twin(write(tmp_path / "b.data", "5,6\n")).cells == [{"1": "5", "2": "6"}]


def test_a_row_of_units_is_not_learned(tmp_path):
    reading = Reading(
        write(tmp_path / "a.csv", CLEAN.replace("seen\n", "seen\n,kg,\n")), table=True
    )
    assert reading.cells == CELLS
    assert "units" in reading.notes


def test_columns_may_be_named_by_numbers(tmp_path):
    training = Reading(write(tmp_path / "a.csv", "label,1,2\na,7,8\n"), table=True)
    assert training.twin(write(tmp_path / "b.csv", "2,1\n5,6\n")).cells == [{"1": "6", "2": "5"}]


def test_a_table_needs_its_label_column_named(tmp_path):
    path = write(tmp_path / "a.csv", "x,y,fake\n1,2,no\n")
    with pytest.raises(DataError, match="--label-column"):
        Reading(path, table=True)
    assert Reading(path, table=True, label_column="fake").cells == [{"x": "1", "y": "2"}]


def test_a_number_that_could_be_two_is_never_guessed_in_silence(tmp_path):
    path = write(tmp_path / "a.csv", "label;size\na;7\nb;1,234\n")
    with pytest.raises(DataError, match=r"a\.csv:3: 1,234 in column 'size'.*--decimal-mark"):
        Reading(path, table=True)
    for mark, size in (DecimalMark.COMMA, "1.234"), (DecimalMark.POINT, "1234"):
        assert Reading(path, table=True, decimal_mark=mark).cells[1] == {"size": size}
    likely = Reading(write(path, 'label,size\na,"1,234"\n'), table=True)
    assert likely.cells == [{"size": "1234"}]
    assert "--decimal-mark" in likely.notes


@pytest.mark.parametrize("cell", ["n/a", "null", "007", "1.2.3", "2024-01-31", "1e999", "9" * 30])
def test_other_cells_stay_as_written(tmp_path, cell):
    assert Reading(write(tmp_path / "a.csv", f"label,x\na,{cell}\n"), table=True).cells == [
        {"x": cell}
    ]


def test_libsvm_lines_are_vectors(tmp_path):
    path = write(
        tmp_path / "a", "# note\n+1 1:0.50 7:2e1 9:0\n-1 qid:3 2:1 # why\n1\n1 2:x\n1 2:1 2:3\n"
    )
    reading = Reading(path)
    assert [(d.form, d.label) for d in reading.documents] == [
        (Form.VECTOR, n) for n in ("1", "-1", "1")
    ]
    assert reading.cells == [{"1": "0.5", "7": "20"}, {"2": "1"}, {}]
    assert [record.id for record in reading.skipped] == [f"{path}:5", f"{path}:6"]
    assert reading.twin(write(tmp_path / "b", "3:1 4:2\n")).cells == [{"3": "1", "4": "2"}]
