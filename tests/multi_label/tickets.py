"""Seeded documents with several labels, and reading dgm's answers about them."""

import json

import numpy as np

LABELS = ("account", "billing", "delivery", "praise", "returns")
_CHANCES = (0.35, 0.4, 0.3, 0.08, 0.2)


def tickets(count, seed=0):
    """Each label brings some of its own words, and some noise, so that no model is always right."""
    random, rows = np.random.default_rng(seed), []
    for _ in range(count):
        labels = [name for name, p in zip(LABELS, _CHANCES, strict=True) if random.random() < p]
        words = [f"{name}{n}" for name in labels for n in random.integers(0, 12, 2)]
        words += [f"{random.choice(LABELS)}{random.integers(12)}"] * int(random.random() < 0.5)
        words += [f"word{n}" for n in random.integers(0, 150, 6)]
        rows.append((" ".join(random.permutation(words)), labels))
    return rows


def as_jsonl(rows):
    return "".join(json.dumps({"text": text, "labels": labels}) + "\n" for text, labels in rows)


def truths_of(rows):
    return np.array([[name in labels for name in LABELS] for _, labels in rows])


def predicted(dgm, source, *options):
    """The scores, the probabilities and the mask of the labels that apply."""
    records = dgm.json("predict", source, "--top", 0, *options)
    suffixes = ["", *(f"_{rank}" for rank in range(2, len(LABELS) + 1))]
    by_label = [{r[f"label{s}"]: r[f"probability{s}"] for s in suffixes} for r in records]
    return (
        np.array([[record["scores"][name] for name in LABELS] for record in records]),
        np.array([[each[name] for name in LABELS] for each in by_label]),
        np.array([[name in record["labels"] for name in LABELS] for record in records]),
    )
