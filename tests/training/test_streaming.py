"""A store too large for memory passes by a segment at a time, and gives the same model."""

import numpy as np
import pytest

from dgm_cli import train_nb, train_nn, train_svm
from dgm_cli.analysis.analyse import analyse_texts
from dgm_cli.choices import Ranking
from dgm_cli.features import training_set
from dgm_cli.features.counter import FeatureCounter
from dgm_cli.records import SILENT
from dgm_cli.store.snapshot import open_store
from dgm_cli.training.rank import rank_features
from tests.training.data import drawn_texts, tsv

NEW = drawn_texts(["a", "b", "c"], 20, seed=9)[1]


@pytest.fixture(scope="module")
def store(dgm_in):
    dgm = dgm_in("streamed")
    for seed, size in enumerate([300, 40, 4]):
        labels, texts = drawn_texts(["a", "b", "c"], size, seed)
        rows = tsv([*labels, ""], [*(f"{text} part{seed}" for text in texts), f"unlabelled {seed}"])
        dgm("tokenize", dgm.write(f"{seed}.tsv", "label\ttext\n" + rows))
    with open_store(dgm.store) as snapshot:
        assert len(snapshot.manifest.segments) > 1
    return dgm.store


def stream(store, monkeypatch):
    monkeypatch.setattr(training_set, "_MOST_IN_MEMORY", 0)
    with open_store(store) as snapshot:
        assert training_set.TrainingSet.of(snapshot).dataset.is_streamed


@pytest.mark.parametrize(
    ("trainer", "options"),
    [
        (train_nb, {}),
        (train_nb, {"kind": "categorical", "min_documents": 3}),
        (train_nb, {"kind": "bernoulli", "select": 20, "ngrams": 2}),
        (train_svm, {}),
        (train_nn, {"hidden": [8], "epochs": 3}),
    ],
)
def test_training(store, tmp_path, monkeypatch, trainer, options):
    def scores():
        model = trainer(store, tmp_path / "model", **options)
        counter = FeatureCounter(analyse_texts(NEW, model.analysis))
        return model.classifier.scores(model.space.transform(counter, np.arange(len(NEW))))

    in_memory = scores()
    stream(store, monkeypatch)
    assert scores() == pytest.approx(in_memory, abs=1e-4)


def test_ranking(store, monkeypatch):
    def ranked():
        entries = rank_features(store, Ranking.MI, None, None, (), (), SILENT)
        return [entry._replace(score=round(entry.score, 10)) for entry in entries]

    in_memory = ranked()
    stream(store, monkeypatch)
    assert ranked() == in_memory
