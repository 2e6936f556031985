"""A model that was changed and given a right checksum is refused, or else answers in numbers."""

import copy
import json
import math

import joblib
import numpy as np
import pytest

from dgm_cli.arrays.file import FileFormat
from dgm_cli.errors import DgmError
from dgm_cli.model.describe import describe_model
from dgm_cli.model.model import MODEL_FILE, load_model
from dgm_cli.model.predict import PredictOptions, predict_documents, read_as_trained
from dgm_cli.parallel.workers import ALONE
from dgm_cli.records import SILENT, Source
from dgm_cli.sources.options import Inputs
from dgm_cli.sources.reader import Reader

TEXT = "label,text\n" + "".join(f"ham,lunch at {n} café\nspam,win {n} cash!\n" for n in range(6))
TABLE = "label,size,colour\n" + "".join(f"{'abc'[n % 3]},{n}.5,c{n % 4}\n" for n in range(12))
# How to train it, and which parts to tamper with: all, or those that set it apart.
MODELS = {
    "linear": (TEXT, "train-svm --weighting tfidf --ngrams 2", None),
    "naive-bayes": (TEXT, "train-nb --kind categorical --estimate mle", ["classifier"]),
    "fisher": (TEXT, "train-nb --kind fisher", ["classifier"]),
    "weighted-bayes": (TEXT, "train-nb --kind weighted", ["classifier"]),
    "network": (TEXT, "train-nn --hidden 4 --epochs 2", ["classifier"]),
    "kernel-vote": (TABLE, "train-svm --kernel rbf", ["classifier", "space", "insight"]),
    "intervals": (TABLE, "train-nb --bins 2", ["space", "calibration"]),
}


def wrong_arrays(array):
    yield from (array[:-1], np.concatenate([array, array]), array[None], array[::-1].copy(), None)
    yield array.astype("f2" if array.dtype.kind == "f" else "i2")
    if array.dtype.kind == "f":
        extremes = [np.nan, np.inf, -np.inf, np.finfo(array.dtype).max]
    else:
        extremes = [np.iinfo(array.dtype).max, np.iinfo(array.dtype).min]
    for extreme in extremes:
        yield np.full_like(array, extreme)
    if array.size and array.dtype.kind != "f":
        middle = array.copy()
        middle.flat[array.size // 2] = extremes[0]
        yield middle


def wrong_values(value):
    if isinstance(value, np.ndarray):
        return wrong_arrays(value)
    if isinstance(value, list):
        return [[], value[:-1], value * 2, None]
    if isinstance(value, float):
        return [math.nan, math.inf, -1e308, 1e308, 0.0, "1"]
    if type(value) is int:
        return [-1, 0, value + 1, 2**31, 2**70, 0.5]
    return [None, "x", 7, {}]


def variants(node, keys=None):
    """Changes the node in place, one value at a time, and names each change."""
    for key in keys or (list(node) if isinstance(node, dict) else range(len(node))[:2]):
        value = node[key]
        for wrong in wrong_values(value):
            node[key] = wrong
            yield f"{key} = {wrong!r:.60}"
        node[key] = value
        if isinstance(value, dict | list):
            yield from (f"{key}.{change}" for change in variants(value))


def answers(model, documents):
    request = PredictOptions(top=2, scores=True, explain=True)
    predictions = predict_documents(model, documents, request)
    assert all(0 <= prediction.probability <= 1 for prediction in predictions)
    return json.dumps([predictions, describe_model(model, 0)])


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("name", MODELS)
def test_no_change_to_any_value_crashes_or_gives_nan(dgm, name, monkeypatch):
    rows, trainer, parts = MODELS[name]
    source = dgm.write("a.csv", rows)
    dgm("tokenize", source, *["--table"] * (rows is TABLE))
    dgm(*trainer.split())
    inputs = read_as_trained(Inputs((Source(str(source)),)), load_model(dgm.model))
    documents = next(Reader(inputs, ALONE, SILENT).run(list))[:2]
    assert "NaN" not in answers(load_model(dgm.model), documents)

    content = joblib.load(dgm.model)
    del content["format"], content["version"]
    assert content["kind"] == name.replace("intervals", "naive-bayes")
    # Thousands of files would take long to write; the next test shows that one comes to the same.
    monkeypatch.setattr(FileFormat, "read", lambda *_, **__: copy.copy(content))
    faults, refused = [], 0
    for change in variants(content, parts):
        try:
            if "NaN" in answers(load_model(dgm.model), documents):
                faults.append(f"{change}: NaN")
        except DgmError:
            refused += 1
        except Exception as error:  # noqa: BLE001
            faults.append(f"{change}: {error!r:.100}")
    assert not faults, "\n".join(faults)
    assert refused > 10


def test_the_command_refuses_a_tampered_file(dgm):
    dgm("tokenize", dgm.write("a.csv", TEXT))
    dgm("train-svm")
    content = joblib.load(dgm.model)
    content["classifier"]["weights"]["indices"][0] = 2**30
    MODEL_FILE.format.write(dgm.model, content)
    result = dgm("predict", stdin="cash\n", code=65)
    assert "is damaged: an index is out of range" in result.stderr
    assert result.stdout == ""
