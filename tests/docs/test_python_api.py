import re

import pytest

import dgm_cli
from tests.driver import ROOT

PAGE = (ROOT / "docs" / "python.md").read_text("utf-8")


def test_the_examples_run_and_print_what_they_say(tmp_path, monkeypatch, capsys, samples):
    (tmp_path / "sample_corpora").symlink_to(samples)
    monkeypatch.chdir(tmp_path)
    script = "".join(re.findall(r"```python\n(.*?)```", PAGE, re.DOTALL))
    exec(script, {})
    promised = re.findall(r"print\(.*  # (.*)", script)
    assert len(promised) == script.count("print(") > 0
    assert {"cooking", "astronomy"} <= set(promised)
    assert capsys.readouterr() == ("".join(f"{line}\n" for line in promised), "")


def test_every_public_name_exists_and_is_documented():
    for name in dgm_cli.__all__:
        assert getattr(dgm_cli, name).__name__ == name
        assert f"`{name}" in PAGE
    with pytest.raises(AttributeError):
        dgm_cli.ingest  # noqa: B018


@pytest.mark.parametrize(
    ("trainer", "keywords", "options"),
    [
        ("nb", {"kind": "multinomial", "alpha": 2}, "--kind multinomial --alpha 2"),
        ("svm", {"cost": 3, "weighting": "tfidf"}, "-C 3 --weighting tfidf"),
        ("nn", {"hidden": [8], "epochs": 3}, "--hidden 8 --epochs 3"),
    ],
)
def test_functions_give_what_the_commands_give(dgm, samples, trainer, keywords, options):
    train, test = samples / "topics" / "train.tsv", samples / "topics" / "test.tsv"
    assert [dgm_cli.tokenize(dgm.store, train) for _ in range(2)] == [200, 0]
    model = getattr(dgm_cli, f"train_{trainer}")(dgm.store, dgm.folder / "own", **keywords)
    dgm(f"train-{trainer}", *options.split())
    assert [each._asdict() for each in dgm_cli.predict(model, test)] == dgm.json("predict", test)


def test_a_tilde_is_the_home_folder(tmp_path, monkeypatch, samples):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.chdir(tmp_path)
    dgm_cli.tokenize("~/store", samples / "topics" / "train.tsv")
    trained = dgm_cli.train_nb("~/store", "~/model", kind="multinomial")
    assert dgm_cli.load_model("~/model").labels == trained.labels
    assert sorted(path.name for path in tmp_path.iterdir()) == ["model", "store"]


def test_mistakes_raise(tmp_path):
    with pytest.raises(dgm_cli.MissingError, match="no model"):
        dgm_cli.load_model(tmp_path / "absent")
    with pytest.raises(TypeError, match="colour"):
        dgm_cli.train_svm(tmp_path, tmp_path / "model", colour="red")


def test_a_skipped_record_is_a_warning(dgm):
    rows = dgm.write("rows.jsonl", '{"label": "a", "text": "one"}\n{broken\n')
    with pytest.warns(UserWarning, match=r"rows\.jsonl:2"):
        assert dgm_cli.tokenize(dgm.store, rows) == 1
