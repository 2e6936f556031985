import pytest

from tests.few_labels.encoders import write_encoder
from tests.few_labels.sheets import as_csv, half_labelled, messages


@pytest.fixture
def sheet(dgm):
    """`sheet.csv`, with 18 of its 600 rows labelled, beside `test.csv`."""
    dgm.write("test.csv", as_csv(messages(300, seed=1)))
    return dgm.write("sheet.csv", as_csv(half_labelled(messages(600), 18))).name


@pytest.fixture
def encoder(dgm):
    return write_encoder(dgm.folder / "encoder")
