"""`dgm suggest`, and tokenizing its sheet."""

import json

import numpy as np
import openpyxl
import pytest

from dgm_cli.solvers.coverage import best_cover
from tests.few_labels.encoders import stored_vectors
from tests.few_labels.sheets import (
    TOPICS,
    VOCABULARY,
    as_csv,
    half_labelled,
    info,
    messages,
    read_csv,
)

TRUTH = {f"sheet.csv:{line}": row for line, row in enumerate(messages(600), 2)}
FIELDS = ["id", "label", "probability", "text"]


def labels_by_id(dgm):
    lines = dgm("store", "export", "-").records[1:]
    return {
        line["id"]: line.get("labels") or line["label"]
        for line in lines
        if line.get("labels") or line["label"]
    }


def fill_in(dgm, records, label_of):
    rows = [(r["id"], label_of(r), r["probability"], r["text"]) for r in records]
    return dgm.write("next.csv", as_csv(rows, FIELDS))


def test_before_any_store_or_model_it_covers_the_small_topics_too(dgm):
    rows = [row for n, row in enumerate(messages(900, own_words=12)) if n % 3 == 0 or n < 90]
    dgm.write("pool.csv", as_csv(("", text) for _, text in rows))
    found = dgm.json("suggest", "pool.csv", "--top", 12)
    assert [list(each) for each in found] == [FIELDS] * 12
    assert {(each["label"], each["probability"]) for each in found} == {(None, None)}
    topic_of = {text: label for label, text in rows}
    assert {topic_of[each["text"]] for each in found} == set(TOPICS)
    assert not dgm.store.exists()


def test_it_asks_for_what_is_doubtful_and_not_twice_for_the_same(dgm):
    billing, delivery, returns = VOCABULARY
    doubtful = [
        " ".join([*first[:3], *second[:3], f"x{n}"])
        for first, second in (
            (billing, delivery),
            (delivery[9:], returns),
            (returns[9:], billing[9:]),
        )
        for n in range(200)
    ]
    rows = [*half_labelled(messages(1_500), 600), *(("", text) for text in doubtful)]
    dgm("tokenize", dgm.write("sheet.csv", as_csv(rows)))
    dgm("train-svm")
    found = dgm.json("suggest", "--top", 75)
    assert len({each["id"] for each in found}) == 75
    assert {each["text"] for each in found[:3]} <= set(doubtful)
    assert len({each["text"].split()[0] for each in found[:3]}) == 3
    answers = {each["id"]: each for each in dgm.json("predict", dgm.folder / "sheet.csv")}
    for each in found:
        assert each["label"] == answers[each["id"]]["label"]
        assert each["probability"] == pytest.approx(answers[each["id"]]["probability"])


@pytest.mark.slow
@pytest.mark.parametrize("source", [(), ("sheet.csv",)])
@pytest.mark.parametrize("form", ["pipe", "csv", "jsonl", "xlsx"])
def test_the_filled_sheet_labels_the_stored_rows(dgm, sheet, source, form):
    dgm("tokenize", sheet)
    dgm("train-svm")
    before, name = labels_by_id(dgm), f"next.{form}"
    chosen = [each["id"] for each in dgm.json("suggest", *source, "--top", 10)]
    wanted = {id: TRUTH[id][0] for id in chosen[1:]}  # the first is left blank
    asked = dgm("suggest", *source, "--top", 10, *(("--output", name) if form != "pipe" else ()))
    if form == "pipe":
        lines = ("\t".join([id, wanted.get(id, ""), *rest]) + "\n" for id, _, *rest in asked.rows)
        dgm.write(name := "next.tsv", "".join(lines))
    elif form == "csv":
        fill_in(dgm, read_csv(dgm.folder / name), lambda row: wanted.get(row["id"]))
    elif form == "jsonl":
        records = map(json.loads, (dgm.folder / name).read_text().splitlines())
        dgm.write(
            name, "".join(json.dumps(r | {"label": wanted.get(r["id"])}) + "\n" for r in records)
        )
    else:
        workbook = openpyxl.load_workbook(dgm.folder / name)
        for id, label, *_ in list(workbook.active.rows)[1:]:
            label.value = wanted.get(id.value)
        workbook.save(dgm.folder / name)
    assert "0 added, 9 relabelled, 1 known" in dgm("tokenize", name).stderr
    assert labels_by_id(dgm) == before | wanted
    assert wanted.keys().isdisjoint(each["id"] for each in dgm.json("suggest", *source, "--top", 0))

    dgm.write(sheet, as_csv(half_labelled(messages(601), 18)))  # where those are still blank
    assert dgm("tokenize", sheet, "-q").stderr == ""
    assert labels_by_id(dgm) == before | wanted


def test_without_their_source_the_terms_stand_for_the_texts(dgm, encoder):
    texts = [
        "=SUM(1), they said.\nRunning late!",
        "酒店的房间很干净，服务也很好。",
        "Generously (and more)",
    ]
    rows = [(n, "", text, "Lamp") for n, text in enumerate(texts)]
    source = dgm.write("elsewhere/a.csv", as_csv(rows, ("id", "label", "text", "product")))
    dgm(
        "tokenize",
        source,
        "--stem",
        "english",
        "--embed",
        encoder,
        "--attribute-column",
        "product",
    )
    vectors, asked = stored_vectors(dgm), dgm("suggest", "--output", "next.csv")
    assert "put together from the store's terms" in asked.stderr
    records = read_csv(dgm.folder / "next.csv")
    assert {r["id"]: r["text"] for r in records}["2"] == "generous (and more)"
    assert "--keep-columns needs" in dgm("suggest", "--keep-columns", code=2).stderr
    dgm("tokenize", fill_in(dgm, records, lambda row: f"label {row['id']}"))
    assert labels_by_id(dgm) == {str(n): f"label {n}" for n in range(3)}
    assert np.array_equal(list(stored_vectors(dgm).values()), list(vectors.values()))


def test_the_text_is_as_it_was_written_while_its_file_is_there(dgm):
    texts = {'=Dear "Sir",\nWHERE is it?', "-Ça va"}
    dgm("tokenize", dgm.write("a.csv", as_csv(("", text) for text in sorted(texts))))
    assert {each["text"] for each in dgm.json("suggest")} == texts
    dgm("suggest", "--output", "next.csv")
    records = read_csv(dgm.folder / "next.csv")
    assert {each["text"] for each in records} == {f"'{text}" for text in texts}
    assert "0 added, 2 relabelled" in dgm("tokenize", fill_in(dgm, records, lambda _: "x")).stderr


def test_an_id_that_now_names_another_row_labels_the_right_text(dgm, sheet):
    dgm("tokenize", sheet)
    rows = messages(600)[:17:-1]
    dgm.write(sheet, as_csv(("", text) for _, text in rows))
    topic_of = {text: label for label, text in rows}
    asked = dgm.json("suggest", sheet, "--top", 20)
    dgm("tokenize", fill_in(dgm, asked, lambda row: topic_of[row["text"]]))
    assert info(dgm)["documents"] == 600
    assert len(labels := labels_by_id(dgm)) == 38
    assert all(TRUTH[id][0] == label for id, label in labels.items())


@pytest.mark.parametrize("options", [(), ("--stem", "english")])
def test_nor_does_a_like_text_in_its_old_place_take_the_label(dgm, options):
    rows = [("", "the parcel arrived on time"), ("", "the parcel never arrived on time")]
    dgm("tokenize", dgm.write("a.csv", as_csv(rows)).name, *options)
    dgm.write("a.csv", as_csv(reversed(rows)))
    asked = dgm.json("suggest", "a.csv")
    dgm("tokenize", fill_in(dgm, asked, lambda row: "bad" if "never" in row["text"] else "good"))
    assert labels_by_id(dgm) == {"a.csv:2": "good", "a.csv:3": "bad"}


def test_a_label_is_cleared_in_the_sheet_that_gave_it_and_nowhere_else(dgm):
    rows = [(f"0{n}", "", text.title(), "Lamp") for n, (_, text) in enumerate(messages(9))]
    dgm.write("a.csv", as_csv(rows, ("id", "label", "text", "product")))
    dgm("tokenize", "a.csv")
    asked = dgm.json("suggest", "--top", 2)
    assert {each["text"] for each in asked} <= {row[2] for row in rows}
    dgm("tokenize", fill_in(dgm, asked, lambda row: "x"))
    for options in (("--attribute-column", "product"), ("--clear-labels",)):
        assert dgm("tokenize", "a.csv", "-q", *options).stderr == ""
    assert len(labels_by_id(dgm)) == 2
    cleared = fill_in(dgm, asked, lambda row: "x" * (row is asked[0]))
    assert "kept the old label of 1 row" in dgm("tokenize", cleared).stderr
    assert dgm("tokenize", cleared, "--clear-labels", "-q").stderr == ""
    assert labels_by_id(dgm) == {asked[0]["id"]: "x"}

    renumbered = [each | {"id": int(each["id"])} for each in asked]  # as Excel saves them
    warning = dgm("tokenize", fill_in(dgm, renumbered, lambda row: "y"), "-q").stderr
    assert "no document with the id and text of 2 rows" in warning


def test_a_label_with_a_comma_stays_whole(dgm):
    rows = [(label and f"{label}, urgent", text) for label, text in half_labelled(messages(60), 30)]
    dgm("tokenize", dgm.write("a.csv", as_csv(rows)), "--label-separator", ";")
    dgm("train-svm")
    dgm("suggest", "--output", "next.csv")
    assert "30 relabelled" in dgm("tokenize", "next.csv").stderr
    assert list(info(dgm)["labels"]) == [f"{topic}, urgent" for topic in TOPICS]


def test_rows_that_the_store_lacks_are_added_once(dgm, sheet):
    asked = dgm.json("suggest", sheet, "--top", 9)
    dgm("tokenize", fill_in(dgm, asked, lambda row: TRUTH[row["id"]][0]))
    assert "591 added, 0 relabelled, 9 known" in dgm("tokenize", sheet).stderr


@pytest.mark.parametrize("source", [(), ("a.csv",)])
def test_keep_columns_gives_the_users_own_rows(dgm, source):
    rows = [(n, *row, "Lamp") for n, row in enumerate(half_labelled(messages(90), 18))]
    header = ["number", "tag", "note", "product"]
    dgm.write("a.csv", as_csv(rows, header))
    dgm("tokenize", "a.csv", "--text-column", "note", "--attribute-column", "product")
    dgm("train-svm")
    dgm("suggest", *source, "--keep-columns", "--top", 5, "--output", "next.csv")
    records = read_csv(dgm.folder / "next.csv")
    assert list(records[0]) == [*header, "predicted_label", "predicted_probability"]
    assert [(r["tag"], r["note"]) for r in records] == [
        rows[int(r["number"])][1:3] for r in records
    ]
    dgm.write("next.csv", as_csv(((r | {"tag": "returns"}).values() for r in records), records[0]))
    assert "0 added, 5 relabelled" in dgm("tokenize", "next.csv").stderr


@pytest.mark.parametrize("has_source", [False, True])
def test_mail_is_labelled_through_the_sheet(dgm, samples, has_source):
    mail = samples / "mail"
    dgm("tokenize", f"ham={mail}/ham", f"spam={mail}/spam", mail / "inbox")
    dgm("train-svm")
    asked = dgm.json("suggest", *[mail / "inbox"] * has_source)
    filled = fill_in(dgm, asked, lambda row: row["label"])
    assert "0 added, 12 relabelled" in dgm("tokenize", filled).stderr


def test_several_labels_are_joined_by_commas(dgm, sheet):
    dgm("tokenize", sheet, "--multi-label")
    dgm("train-svm")
    asked = dgm.json("suggest", "--top", 2)
    dgm("tokenize", fill_in(dgm, asked, lambda row: "billing, returns"))
    assert [labels_by_id(dgm)[each["id"]] for each in asked] == [["billing", "returns"]] * 2


def test_new_rows_are_encoded_and_stored_ones_are_not(dgm, sheet, encoder):
    dgm("tokenize", sheet, "--embed", encoder)
    dgm("train-svm")
    dgm.write("new.csv", as_csv(half_labelled(messages(30, seed=4), 0)))
    assert len(dgm("suggest", "new.csv", "--top", 5).rows) == 5
    (encoder / "tokenizer.json").unlink()
    assert dgm("suggest", sheet).rows == dgm("suggest").rows != []


def test_a_table_is_suggested_with_its_columns(dgm, samples):
    dgm("tokenize", samples / "accounts/train.csv", "--table")
    dgm("train-svm")
    asked = dgm("suggest", samples / "accounts/new.csv", "--top", 2)
    assert "add --keep-columns" in asked.stderr
    assert [row[3].count("=") > 1 for row in asked.rows] == [True, True]


def test_bad_input(dgm, sheet):
    assert "there is no store" in dgm("suggest", code=66).stderr
    assert "gone.joblib" in dgm("suggest", sheet, "-m", "gone.joblib", code=66).stderr
    dgm("tokenize", "test.csv")
    for source in ((), ("test.csv",)):
        assert "no unlabelled document" in dgm("suggest", *source, code=65).stderr
    assert "need a source" in dgm("suggest", "--text-column", "text", code=2).stderr
    assert "also an input" in dgm("suggest", sheet, "--output", sheet, code=2).stderr
    dgm("tokenize", sheet)
    assert "is not replaced" in dgm("suggest", "--output", sheet, code=2).stderr


def test_the_lazy_search_is_the_greedy_one():
    random = np.random.default_rng(0)
    alike, weights, covered = random.random((40, 40)), random.random(40), random.random(40) / 2
    found, greedy = best_cover(alike, weights, covered, 8), []
    for _ in range(8):
        greedy.append(int((np.maximum(alike, covered) @ weights).argmax()))
        covered = np.maximum(covered, alike[greedy[-1]])
    assert found == greedy
