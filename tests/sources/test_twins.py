"""A file as people really save it gives what its clean twin gives."""

import pytest

from tests.sources.forms import FORMS, HEADER, WESTERN, delimited
from tests.sources.reading import Reading, write


@pytest.mark.parametrize("name", FORMS)
def test_a_form_reads_as_its_clean_twin(tmp_path, name):
    content, rows = FORMS[name]
    clean = Reading(write(tmp_path / "twin.csv", delimited([HEADER, *rows])))
    form = Reading(write(tmp_path / name, content))
    assert (form.pairs, form.skipped) == (rows, [])
    assert [d.digest for d in form.documents] == [d.digest for d in clean.documents]
    assert sum(batch.size for batch in form.batches) == (tmp_path / name).stat().st_size


@pytest.mark.parametrize("name", FORMS)
def test_a_model_reads_the_file_it_was_trained_on_and_any_other_form(tmp_path, name):
    content, rows = FORMS[name]
    path = write(tmp_path / name, content)
    clean = write(tmp_path / "twin.csv", delimited([HEADER, *rows]))
    texts = [text for _, text in rows]
    for trained_on, given in [(path, path), (path, clean), (clean, path)]:
        assert [d.text for d in Reading(trained_on).twin(given).documents] == texts


@pytest.mark.parametrize(
    ("trained_on", "name", "header"),
    [
        ("clean.csv", "new.csv", [("text",)]),
        ("clean.csv", "new.txt", [("Text",)]),
        ("header-unknown.csv", "new.csv", [("v2",)]),
        ("no-header.csv", "new.csv", []),
        ("no-header.tsv", "new.tsv", []),
    ],
)
def test_a_model_reads_a_twin_without_its_label_column(tmp_path, trained_on, name, header):
    training = Reading(write(tmp_path / trained_on, FORMS[trained_on][0]))
    rows = [*header, *((text,) for _, text in WESTERN)]
    path = write(tmp_path / name, delimited(rows, delimiter="\t" if "tsv" in name else ","))
    assert training.twin(path).pairs == [(None, text) for _, text in WESTERN]
