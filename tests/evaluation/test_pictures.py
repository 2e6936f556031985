import json
import re
from collections import Counter
from html.parser import HTMLParser

import pytest
from rich.cells import cell_len

from tests.evaluation.texts import MAIL, noisy_rows, train_on, tsv, word
from tests.terminal import on_terminal

HOSTILE = (
    "<script>alert(1)</script>",
    '"><img src=x onerror=alert(1)>',
    r"$\frac{$ & [bold]",
    "\x1b[2J\u202eevil",
    "体育",
)
COLOUR = r"\x1b\[[\d;]*m"


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.attributes, self.texts = Counter(), [], []
        self.source = path.read_text("utf-8")
        self.feed(self.source)

    def handle_starttag(self, tag, attributes):
        self.tags[tag] += 1
        self.attributes += attributes

    def handle_data(self, data):
        self.texts.append(data)


@pytest.fixture(scope="module")
def hostile(dgm_in):
    dgm = dgm_in("hostile")
    rows = noisy_rows(HOSTILE, 100, seed=1, signal=0.8)
    wrong = {"id": "</td><iframe>\x07", "label": "体育", "text": "</p><b>\x1b[31m " + rows[0][1]}
    records = [{"id": n, "label": label, "text": text} for n, (label, text) in enumerate(rows)]
    dgm.write("train.jsonl", "\n".join(map(json.dumps, records)))
    dgm.write("<svg>.jsonl", "\n".join(map(json.dumps, [*records, wrong])))
    dgm("tokenize", "train.jsonl", "--id-column", "id")
    dgm("train-svm")
    return dgm


def shown_by(dgm, *arguments, code=0, **env):
    return on_terminal(dgm, *arguments, streams=("stdin", "stdout"), env=env, code=code)


def matrix_of(shown):
    return shown.partition("across\n")[2].partition("\n\n")[0].splitlines()


def test_the_terminal_shows_hostile_text_and_lines_up_wide_labels(hostile):
    shown = shown_by(hostile, "evaluate", "<svg>.jsonl", "--errors", COLUMNS=80)
    assert "48;5;" in shown
    plain = re.sub(COLOUR, "", shown)
    assert plain.replace("\n", "").isprintable()
    assert r"\x1b[2J\u202eevil" in plain
    assert r"</td><iframe>\x07" in plain
    assert len({cell_len(line) for line in matrix_of(plain)}) == 1


def test_without_colour_the_shades_are_characters(dgm):
    train_on(dgm, [("好评", "good"), ("差评", "bad")])
    dgm.write("test.tsv", tsv([("好评", "good")] * 9 + [("好评", "bad"), ("差评", "bad")]))
    shown = shown_by(dgm, "evaluate", "test.tsv", NO_COLOR=1)
    assert "\x1b" not in shown
    assert re.search(r"Accuracy +90\.91%  95% interval 62\.26% to 98\.38%", shown)
    assert matrix_of(shown) == ["      好评  差评", "好评    █9    ▒1", "差评     ·    █1"]


def test_it_does_not_wait_for_a_terminal_to_type_documents(animals):
    assert not shown_by(animals, "evaluate", code=2)


def test_fifty_labels_fit_any_terminal(dgm):
    train_on(dgm, noisy_rows([f"a rather long label {n:02}" for n in range(50)], 500, seed=1))
    for columns, rows, mark in ((230, 51, "█10"), (80, 52, "·█·"), (60, 0, "Accuracy")):
        shown = dgm("evaluate", "train.tsv", "--format", "table", env={"COLUMNS": columns}).stdout
        assert max(map(cell_len, shown.splitlines())) <= columns
        assert len(matrix_of(shown)) == rows
        assert mark in shown


@pytest.mark.slow
def test_thousands_of_labels_stay_readable(dgm):
    train_on(dgm, [(f"c{n}", word(n)) for n in range(2_000)])
    dgm.write("test.tsv", tsv((f"c{n}", word(n + n % 2)) for n in range(600)))
    shown = dgm("evaluate", "test.tsv", "--format", "table", "--report", "page.html").stdout
    assert "50.00%" in shown
    assert "Most confused" in shown
    assert len(shown.splitlines()) < 50
    assert (dgm.folder / "page.html").stat().st_size < 150_000
    assert len(dgm("evaluate", "test.tsv").rows) < 10 * 600


def test_the_page_is_whole_and_the_same_every_time(spam, tmp_path):
    arguments = ("evaluate", "test.tsv", "--quiet", "--report")
    result = spam(*arguments, tmp_path / "page.html")
    page, found = Page(tmp_path / "page.html"), dict(result.rows)
    assert not result.stderr
    assert page.tags["svg"] == 4
    assert {"False-positive rate", "Confusion matrix", "Top features"} <= set(page.texts)
    assert f"{float(found['accuracy']):.2%}" in page.texts
    assert f"{float(found['roc_auc']):.4f}" in page.texts
    assert sum(text.startswith("test.tsv:") for text in page.texts) == 20
    assert next(iter(spam.json("inspect")[0]["strongest"]["spam"])) in page.texts

    ids = [value for name, value in page.attributes if name == "id"]
    links = [value for name, value in page.attributes if name.endswith(("href", "src"))]
    links += re.findall(r"url\((.*?)\)", page.source)
    assert len(ids) == len(set(ids))
    assert set(links) <= {f"#{id}" for id in ids}
    spam(*arguments, tmp_path / "page.html")
    assert Page(tmp_path / "page.html").source == page.source


def test_hostile_text_stays_text_in_the_page(hostile):
    result = hostile("evaluate", "<svg>.jsonl", "--report", "page.html")
    page = Page(hostile.folder / "page.html")
    assert "Glyph" not in result.stderr
    assert page.tags["svg"] == 4
    assert not {"script", "img", "iframe"} & set(page.tags)
    assert not [name for name, _ in page.attributes if name.startswith("on")]
    shown = {*HOSTILE[:3], r"\x1b[2J\u202eevil", "体育", r"</td><iframe>\x07"}
    assert shown <= set(page.texts)
    assert any(text.startswith(r"</p><b>\x1b[31m") for text in page.texts)


def test_a_page_for_one_class_says_why_it_lacks_curves(spam, tmp_path):
    ham = tsv(noisy_rows(MAIL, 1, seed=2))
    spam("evaluate", "--report", tmp_path / "page.html", stdin=ham)
    page = Page(tmp_path / "page.html")
    assert page.tags["svg"] == 2
    assert "need documents of both labels" in page.source


def test_a_page_that_cannot_be_written_fails_before_any_work(dgm):
    """There is no model here, which would be the next complaint."""
    precious = dgm.write("test.csv", "label,text\n")
    assert "would replace" in dgm("evaluate", "--report", "test.csv", code=2).stderr
    assert precious.read_text() == "label,text\n"
    assert "folder is missing" in dgm("evaluate", "--report", "no/page.html", code=74).stderr
    absent = dgm.write("absent/matplotlib.py", "raise ModuleNotFoundError('not here')").parent
    result = dgm("evaluate", "--report", "a.html", code=2, env={"PYTHONPATH": absent}, fresh=True)
    assert "pip install '.[report]'" in result.stderr
