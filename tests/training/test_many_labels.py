"""With hundreds of labels, training keeps only a sample of the held-out scores."""

import numpy as np
import pytest

from dgm_cli.evaluation import refit
from dgm_cli.evaluation.evaluate import evaluate

LABELS = 250


def rows(seed, each):
    """A label favours six words, and a document has three of those among others."""
    favoured = np.random.default_rng(0).integers(600, size=(LABELS, 6))
    random = np.random.default_rng(seed)
    for label in list(range(LABELS)) * each:
        words = [*random.choice(favoured[label], 3), *random.integers(600, size=5)]
        yield f"label{label}\t{' '.join(f'w{word}' for word in words)}\n"


@pytest.fixture
def many_labels(dgm):
    dgm.write("train.tsv", "".join(rows(1, each=5)))
    dgm.write("test.tsv", "".join(rows(2, each=4)))
    dgm("tokenize", "train.tsv")


@pytest.mark.slow
@pytest.mark.usefixtures("many_labels")
@pytest.mark.parametrize(("trainer", "precision"), [("train-nb", 0.92), ("train-svm", 0.75)])
def test_what_training_promises_holds_on_new_documents(dgm, trainer, precision):
    dgm(trainer, "--no-char-ngrams", "--min-precision", precision)
    (model,), (tested,) = dgm.json("inspect"), dgm.json("evaluate", "test.tsv")
    assert model["held_out_accuracy"] == pytest.approx(tested["accuracy"], abs=0.06)
    assert tested["covered_accuracy"] >= precision > tested["accuracy"] > 0.5
    assert tested["coverage"] > 0.3


@pytest.mark.usefixtures("many_labels")
def test_cross_validation_is_exact_when_its_scores_are_too_many_to_keep(dgm, monkeypatch):
    dgm("train-nb", "--kind", "multinomial", "--alpha", 0.1, "-m", "model.joblib")

    def facts():
        return evaluate(dgm.folder / "model.joblib", dgm.folder / "store", 3).facts()

    dgm("tokenize", "train.tsv", "-s", "store")
    kept = facts()
    monkeypatch.setattr(refit, "_MOST_KEPT_SCORES", 0)
    assert facts() == kept
    assert kept["documents"] == 5 * LABELS
