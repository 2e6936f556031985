import pytest

from tests.multi_label.tickets import as_jsonl, tickets


def _stocked(dgm):
    dgm.write("train.jsonl", as_jsonl(tickets(600)))
    dgm.write("test.jsonl", as_jsonl(tickets(400, seed=1)))
    dgm("tokenize", "train.jsonl", "--multi-label")
    return dgm


@pytest.fixture
def stocked(dgm):
    """A store of 600 tickets, beside `test.jsonl`."""
    return _stocked(dgm)


@pytest.fixture(scope="module")
def trained(dgm_in):
    """The same with the default SVM. Tests must not change it."""
    dgm = _stocked(dgm_in("tickets"))
    dgm("train-svm")
    return dgm
