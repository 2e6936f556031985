"""A tiny model, for tests of what `predict` does around its predictions."""

PREDICTED = ["predicted_label", "predicted_probability", "predicted_verdict"]


def good_or_bad(dgm, good="good"):
    """Trains it, and gives its path. `great` is good, and `awful` is bad."""
    sheet = f"label,text\n{good},great fun\n{good},great day\nbad,awful mess\nbad,awful day\n"
    dgm("tokenize", dgm.write("train.csv", sheet))
    dgm("train-svm")
    return dgm.model
