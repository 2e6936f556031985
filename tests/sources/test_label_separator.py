"""`--label-separator` as a reading option, and the one warning for rows of several labels."""

import pytest

from tests.sources.reading import Reading, write

SEVERAL = 'label,text\na,one\nb,two\n"[""a"", ""b""]",three\n"[""b"", ""c""]",four\n'


def test_an_empty_separator_is_refused(dgm):
    result = dgm("tokenize", dgm.write("a.csv", SEVERAL), "--label-separator", "", code=2)
    assert "--label-separator is empty" in result.stderr


@pytest.mark.parametrize(
    ("given", "written"),
    [("tab", "\t"), ("Space", " "), ("\\n", "\n"), ("pipe", "|"), (" and ", " and ")],
)
def test_a_separator_may_be_given_by_name(tmp_path, given, written):
    file = write(tmp_path / "a.csv", f'label,text\n"x{written}y",words\n')
    assert Reading(file, label_separator=given, multi_label=True).pairs == [("x\ny", "words")]


@pytest.mark.parametrize(
    ("name", "line"), [("a.csv", "{},{}\n"), ("a.txt", "__label__{} {}\n")], ids=["csv", "fasttext"]
)
def test_the_store_remembers_the_separator(dgm, name, line):
    rows = (
        "label,text\n" * name.endswith("csv") + line.format("x/y", "one") + line.format("x", "two")
    )
    dgm("tokenize", dgm.write(name, rows), "--label-separator", "/")
    dgm.write(name, rows + line.format("y/z", "three"))
    result = dgm("tokenize", name)
    assert "--label-separator /" in result.stderr
    assert "1 added, 0 relabelled, 2 known" in result.stderr


def test_skipped_rows_are_summed_up_when_a_later_file_fails(dgm):
    dgm.write("a.csv", SEVERAL)
    result = dgm("tokenize", "a.csv", "-", stdin=b"\x1f\x8b\x08 broken", code=65)
    assert "skipped a.csv:4 and 1 row like it" in result.stderr


def test_they_are_summed_up_when_the_store_refuses_the_rest(dgm):
    dgm("tokenize", dgm.write("a.libsvm", "1 1:2\n"))
    dgm.write("a.csv", SEVERAL)
    assert "skipped a.csv:4 and 1 row like it" in dgm("tokenize", "a.csv", code=65).stderr


def test_they_are_summed_up_when_nobody_reads_the_output(dgm):
    dgm.write("a.csv", SEVERAL + "a,more words\n" * 30_000)
    with dgm.start("tokenize", "--print", "a.csv") as process:
        process.stdout.close()
        assert b"skipped a.csv:4 and 1 row like it" in process.stderr.read()
