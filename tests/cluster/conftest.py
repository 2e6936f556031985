import shutil

import pytest


@pytest.fixture(scope="session")
def site(dgm_in, samples):
    """Mail and 45,000 rows, which are five batches, each with a store and a model made locally."""
    dgm = dgm_in("site")
    shutil.copytree(samples / "mail", dgm.folder / "mail")
    rows = (f"{'abc'[n % 3]}\tw{n % 3} w{n % 7} only{n}\n" for n in range(45_000))
    dgm.write("rows.tsv", "".join(rows))
    dgm("tokenize", "ham=mail/ham", "spam=mail/spam", "-s", "mail-store")
    dgm("tokenize", "rows.tsv", "-s", "row-store")
    for store in ("mail-store", "row-store"):
        dgm("train-nb", "--kind", "multinomial", "-s", store)
    return dgm
