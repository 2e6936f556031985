"""`predict book.xlsx --keep-columns --output other.xlsx`."""

import datetime
import io
import re
import zipfile

import openpyxl
import pytest
from openpyxl.chart import BarChart, Reference
from openpyxl.styles import Font

from tests.cli.good_or_bad import PREDICTED, good_or_bad

GOOD = "=A1&<good>"  # a label that a careless writer would make a formula, or broken XML
SHEET = "xl/worksheets/sheet2.xml"
DAY = datetime.datetime(2024, 5, 1)


@pytest.fixture(scope="module")
def model(dgm_in):
    return good_or_bad(dgm_in("workbooks"), GOOD)


@pytest.fixture
def predict(dgm, model):
    def run(source, output, *words, **more):
        options = "--model", model, "--keep-columns", "--output", output, "-q"
        return dgm("predict", source, *options, *words, **more)

    return run


def parts(content):
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def edited(content, change, name=SHEET):
    saved = io.BytesIO()
    with zipfile.ZipFile(saved, "w", zipfile.ZIP_DEFLATED) as archive:
        for each, part in parts(content).items():
            archive.writestr(each, change(part) if each == name else part)
    return saved.getvalue()


def survey():
    """Its table starts at B3 under a title, has a gap, and ends in formulas without values."""
    book = openpyxl.Workbook()
    book.active.title = "Summary"
    book.active["A1"] = "=SUM('R&D 回答'!D4:D6)"
    sheet = book.create_sheet("R&D 回答")
    sheet["B1"] = "Survey"
    sheet.append([])
    sheet.append([None, "Text", "Day", "Stars", "Twice"])
    sheet.append([None, "great", DAY, 5, "=D4*2", "=D4*3"])
    sheet.append([])
    sheet.append([None, "awful", DAY, 1, "=D6*2", "=D6*3"])
    sheet["E3"].font = Font(bold=True)
    sheet["D4"].number_format = "0.00"
    chart = BarChart()
    chart.add_data(Reference(sheet, 4, 4, 4, 6))
    sheet.add_chart(chart, "M2")
    saved = io.BytesIO()
    book.save(saved)
    return edited(
        saved.getvalue(), lambda xml: re.sub(rb"(D4\*2</f>)<v.*?(</c>)", rb"\1<v>10</v>\2", xml)
    )


def rows(path, **options):
    return [list(row) for row in openpyxl.load_workbook(path, **options).worksheets[-1].values]


def test_the_workbook_comes_back_with_only_cells_added(dgm, predict):
    before, after = dgm.write("in.xlsx", survey()), dgm.folder / "out.xlsx"
    assert predict(before, after).stderr == ""
    old, new = parts(before.read_bytes()), parts(after.read_bytes())
    assert [name for name in old | new if old[name] != new[name]] == [SHEET]
    assert [row[:6] for row in rows(after)] == rows(before)
    assert rows(after, data_only=True)[3][4] == 10
    assert rows(after, read_only=True)[2][6:] == PREDICTED
    sheet = openpyxl.load_workbook(after).worksheets[1]
    assert [cell.value for cell in sheet["G"]] == [None, None, PREDICTED[0], GOOD, None, "bad"]
    assert [cell.data_type for cell in sheet[4][6:]] == ["s", "n", "s"]
    assert sheet["G3"].font.bold
    assert sheet["D4"].number_format == "0.00"


def test_a_second_run_replaces_the_first(dgm, predict):
    predict(dgm.write("in.xlsx", survey()), "wide.xlsx", "--top", 2, "--explain")
    predict("wide.xlsx", "again.xlsx")
    predict("in.xlsx", "once.xlsx")
    assert rows(dgm.folder / "again.xlsx") == rows(dgm.folder / "once.xlsx")


def test_a_formula_among_earlier_predictions_is_not_overwritten(dgm, predict):
    predict(dgm.write("in.xlsx", survey()), "first.xlsx")
    book = openpyxl.load_workbook(dgm.folder / "first.xlsx")
    book.worksheets[1]["I6"] = "=G6"
    book.save(dgm.folder / "first.xlsx")
    assert "cell I6 has a formula" in predict("first.xlsx", "second.xlsx", code=65).stderr
    assert not (dgm.folder / "second.xlsx").exists()


def with_prefix(xml):
    return re.sub(rb"<(/?)(?=\w)", rb"<\1x:", xml).replace(b"xmlns=", b"xmlns:x=")


def without_places(xml):
    return re.sub(rb' r="[C-F]\d"', b"", xml)


@pytest.mark.parametrize("respell", [with_prefix, without_places])
def test_other_programs_xml_gives_the_same_cells(dgm, predict, respell):
    predict(dgm.write("usual.xlsx", survey()), "a.xlsx")
    predict(dgm.write("other.xlsx", edited(survey(), respell)), "b.xlsx")
    assert rows(dgm.folder / "b.xlsx") == rows(dgm.folder / "a.xlsx")


def test_a_workbook_may_be_piped_in(dgm, predict):
    predict("-", "out.xlsx", stdin=survey())
    assert rows(dgm.folder / "out.xlsx")[3][4:7] == ["=D4*2", "=D4*3", GOOD]


def test_leaving_rows_out_gives_their_values_and_says_so(dgm, predict):
    result = predict(dgm.write("in.xlsx", survey()), "out.xlsx", "--only", GOOD)
    assert "without the formulas, formats and other sheets" in result.stderr
    # Older versions of calamine give a blank column for the formulas without values.
    filled = [[cell for cell in row if cell is not None] for row in rows(dgm.folder / "out.xlsx")]
    assert [row[:5] for row in filled] == [
        ["Text", "Day", "Stars", "Twice", PREDICTED[0]],
        ["great", DAY, 5, 10, GOOD],
    ]


def test_two_workbooks_are_joined_and_that_is_said(dgm, predict):
    result = predict(dgm.write("a.xlsx", survey()), "out.xlsx", dgm.write("b.xlsx", survey()))
    assert "joins several files" in result.stderr
    assert [row[0] for row in rows(dgm.folder / "out.xlsx")[1:]] == ["great", "awful"] * 2


def test_a_workbook_for_macros_keeps_the_name_that_excel_needs(dgm, predict):
    usual = b"openxmlformats-officedocument.spreadsheetml.sheet.main"
    content = edited(
        survey(),
        lambda xml: xml.replace(usual, b"ms-excel.sheet.macroEnabled.main"),
        "[Content_Types].xml",
    )
    assert "only as .xlsm" in predict(dgm.write("in.xlsm", content), "out.xlsx", code=2).stderr
    predict("in.xlsm", "out.xlsm")
    assert rows(dgm.folder / "out.xlsm")[2][6:] == PREDICTED
