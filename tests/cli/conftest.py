import pytest


@pytest.fixture(scope="session")
def topics(dgm_in, samples):
    """A `dgm` whose store holds the topic samples and a default SVM. Leave both as they are."""
    dgm = dgm_in("topics")
    dgm("tokenize", samples / "topics" / "train.tsv")
    dgm("train-svm")
    return dgm
