import pytest

from tests.evaluation.texts import ANIMALS, MAIL, noisy_rows, tsv


def _trained(dgm, labels, *trainer):
    dgm.write("train.tsv", tsv(noisy_rows(labels, 450, seed=1)))
    dgm.write("test.tsv", tsv(noisy_rows(labels, 300, seed=2)))
    dgm("tokenize", "train.tsv")
    dgm(*trainer)
    return dgm


@pytest.fixture(scope="session")
def animals(dgm_in):
    """Three classes that overlap, with `test.tsv` beside the store. Leave the store as it is."""
    return _trained(dgm_in("animals"), ANIMALS, "train-svm")


@pytest.fixture(scope="session")
def spam(dgm_in):
    """Likewise a spam model, with a budget loose enough for some false positives."""
    return _trained(dgm_in("spam"), MAIL, "train-svm", "--max-fp-rate", "0.1")
