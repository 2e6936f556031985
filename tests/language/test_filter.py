"""`dgm lm-score` as a filter: the adjusted perplexity, and the records that come back."""

import csv
import gzip
import io
import json
import random
import string

import openpyxl
import pytest

SCORES = ["tokens", "unknown", "cross_entropy", "perplexity", "adjusted_perplexity"]
LIMIT = "--max-perplexity", 50
GOOD, JUNK = "cheap loan today", "qwx zzkj vvb plq"


@pytest.fixture
def shop(dgm):
    """Most of its words are `<unk>`."""
    lines = [GOOD, "loan meeting notes", *["some more words go in here"] * 9]
    text = dgm.write("a.txt", "\n".join(lines))
    listed = dgm.write("words.txt", f"{GOOD} meeting notes")
    dgm("tokenize", text, "--lines", "--vocabulary", listed)
    return dgm


def test_an_unknown_word_is_one_in_ten_million(dgm):
    dgm("tokenize", "--pretokenized", dgm.write("a.txt", "a <unk> <unk>"))
    rows = dgm.json("lm-score", "--order", 1, "--each", stdin="zebra\n<unk>\na\n")
    # The end has 2/7 of all outcomes, and so has `a`.
    expected = [(1e-7 * 2 / 7) ** -0.5, (1e-7 * 2 / 7) ** -0.5, 7 / 2]
    assert [row["adjusted_perplexity"] for row in rows] == pytest.approx(expected)
    assert list(rows[0]) == [*SCORES[:4], "id", SCORES[4]]
    (total,) = dgm.json("lm-score", "--order", 1, stdin="zebra\na\n")
    assert total["adjusted_perplexity"] == pytest.approx((expected[0] * expected[2]) ** 0.5)


def test_junk_that_looks_fluent_is_dropped(shop):
    text = f"{JUNK}\n{GOOD}\n\n?!\n"
    junk, good, *wordless = shop.json("lm-score", "--each", stdin=text)
    assert junk["perplexity"] < good["perplexity"] == good["adjusted_perplexity"]
    assert all(row["perplexity"] < 50 and row["adjusted_perplexity"] is None for row in wordless)
    result = shop("lm-score", *LIMIT, stdin=text)
    assert result.stdout == f"{GOOD}\n"
    assert "Kept 1 of 4 documents" in result.stderr
    assert shop.json("lm-score", "--each", *LIMIT, stdin=text) == [good]
    exactly = shop("lm-score", "-q", "--max-perplexity", good["perplexity"], stdin=text)
    assert (exactly.stdout, exactly.stderr) == (f"{GOOD}\n", "")


def test_a_model_without_unk_needs_no_adjusting(five):
    junk, good = five.json("lm-score", "--each", stdin=f"{JUNK}\ncheap loan\n")
    assert good["perplexity"] < junk["perplexity"] == junk["adjusted_perplexity"]


def test_keeping_nothing_is_said_even_when_quiet(shop):
    result = shop("lm-score", "-q", *LIMIT, stdin=JUNK)
    assert result.stdout == ""
    assert "kept none of 1 document" in result.stderr
    assert shop("lm-score", "-q", *LIMIT).stderr == ""
    shop("lm-score", "--max-perplexity", 0, code=2)


def test_lines_come_back_as_they_were(shop):
    kept = ['  "Cheap"\tLOAN, today\\ ', "=cheap loan today"]
    text = f"{JUNK}\n{kept[0]}\n{JUNK}\n{kept[1]}"
    expected = "".join(f"{line}\n" for line in kept)
    assert shop("lm-score", *LIMIT, stdin=text).stdout == expected
    assert shop("lm-score", shop.write("b.txt", text), *LIMIT).stdout == expected


RECORD = '{"n":1.50, "text": "cheap loan today","tokens":[0,null,{"é":"\\u00e9"}]}'


def test_json_records_come_back_as_they_were(shop):
    path = shop.write("b.jsonl", f'not json\n{{"text": "{JUNK}"}}\n{RECORD}\n')
    assert shop("lm-score", path, *LIMIT).stdout == f"{RECORD}\n"

    shop("lm-score", path, *LIMIT, "--output", "kept.jsonl.gz")
    saved = json.loads(gzip.decompress((shop.folder / "kept.jsonl.gz").read_bytes()))
    assert list(saved) == ["n", "text", "tokens", "tokens_2", *SCORES[1:]]
    assert saved.items() >= json.loads(RECORD).items()
    assert shop.json("lm-score", "kept.jsonl.gz", "--keep-columns") == [saved]


def cells(text, delimiter=","):
    return list(csv.reader(io.StringIO(text.removeprefix("\ufeff")), delimiter=delimiter))


def test_a_sheet_comes_back_with_its_scores(shop):
    path = shop.write("b.csv", f"ref;text\n=A1;{GOOD}\n007;{JUNK}\n")
    header, *rows = cells(shop("lm-score", path, "--keep-columns").stdout)
    assert header == ["ref", "text", *SCORES]
    assert [row[:4] for row in rows] == [["'=A1", GOOD, "4", "0"], ["007", JUNK, "5", "4"]]
    assert cells(shop("lm-score", path, *LIMIT).stdout) == [header, rows[0]]
    assert cells(shop("lm-score", path, "--max-perplexity", 1).stdout) == [header]
    shop("lm-score", path, *LIMIT, "--output", "kept.csv", "--verbatim")
    assert cells((shop.folder / "kept.csv").read_text(), ";") == [header, ["=A1", *rows[0][1:]]]


def test_a_workbook_and_parquet_are_filtered(shop):
    workbook = openpyxl.Workbook()
    for row in [("n", "text"), (1, JUNK), (2, GOOD)]:
        workbook.active.append(row)
    workbook.save(shop.folder / "b.xlsx")
    shop("lm-score", "b.xlsx", *LIMIT, "--output", "kept.xlsx")
    rows = openpyxl.load_workbook(shop.folder / "kept.xlsx").active.values
    assert [row[:3] for row in rows if any(row)] == [("n", "text", "tokens"), (2, GOOD, 4)]

    parquet = pytest.importorskip("pyarrow.parquet")
    shop("lm-score", "b.xlsx", "--keep-columns", "--output", "all.parquet")
    shop("lm-score", "all.parquet", *LIMIT, "--output", "kept.parquet")
    kept = parquet.read_table(shop.folder / "kept.parquet")
    assert (kept.column_names, kept["text"].to_pylist()) == (["n", "text", *SCORES], [GOOD])


def test_a_sheet_of_one_column_keeps_its_header(shop):
    path = shop.write("b.csv", f"text\n{GOOD}\n")
    assert [row[0] for row in cells(shop("lm-score", path, *LIMIT).stdout)] == ["text", GOOD]
    lines = shop.write("b.txt", f"{GOOD}\n")
    assert "b.csv is not made of lines" in shop("lm-score", lines, path, *LIMIT, code=65).stderr


def test_whole_files_are_given_by_id(shop):
    shop.write("texts/good.txt", GOOD)
    shop.write("texts/junk.txt", JUNK)
    assert [row["id"] for row in shop.json("lm-score", "texts", *LIMIT)] == ["texts/good.txt"]


def test_a_total_in_a_file(shop):
    assert shop("lm-score", "--output", "total.jsonl", stdin=GOOD).stdout == ""
    saved = json.loads((shop.folder / "total.jsonl").read_text())
    assert [saved] == shop.json("lm-score", stdin=GOOD)


def test_an_input_is_not_replaced(shop):
    path = shop.write("b.jsonl", RECORD)
    assert "also an input" in shop("lm-score", path, *LIMIT, "--output", path, code=2).stderr
    shop(
        "lm-score", path, *LIMIT, "--lm", shop.write("bad.arpa", "x"), "--output", "c.csv", code=65
    )
    assert path.read_text() == RECORD
    assert not (shop.folder / "c.csv").exists()


@pytest.mark.slow
def test_treebank_english_is_kept_and_gibberish_is_not(dgm, corpora):
    dgm("tokenize", corpora / "ptb" / "train.txt", "--lines", "--pretokenized")
    chance = random.Random(0)
    words = ("".join(chance.choices(string.ascii_lowercase, k=6)) for _ in range(100_000))
    junk = [" ".join(next(words) for _ in range(chance.randint(1, 20))) for _ in range(500)]
    english = (corpora / "ptb" / "test.txt").read_text().splitlines()
    text = "\n".join([*junk, *english])
    kept = dgm("lm-score", "--max-perplexity", 2500, stdin=text).stdout.splitlines()
    assert set(kept) <= set(english)
    assert len(kept) > 0.94 * len(english)
