"""Seeded sheets in which few labels leave much to learn."""

import csv
import io

import numpy as np

TOPICS = ("billing", "delivery", "returns")
WORDS_OF_EACH, COMMON_WORDS = 60, 40


def word(topic, number):
    """Spelt so that its characters do not give its topic away."""
    letters = np.random.default_rng([topic, number]).integers(0, 26, 7)
    return "".join(chr(ord("a") + letter) for letter in letters)


VOCABULARY = [[word(topic, n) for n in range(WORDS_OF_EACH)] for topic in range(len(TOPICS))]
COMMON = [word(len(TOPICS), n) for n in range(COMMON_WORDS)]


def messages(count, seed=0, own_words=4):
    """(label, text), the topics in turn."""
    random, rows = np.random.default_rng(seed), []
    for number in range(count):
        topic = number % len(TOPICS)
        words = [*random.choice(VOCABULARY[topic], own_words), *random.choice(COMMON, 3)]
        rows.append((TOPICS[topic], " ".join(random.permutation(words))))
    return rows


def as_csv(rows, header=("label", "text")):
    stream = io.StringIO()
    csv.writer(stream).writerows([header, *rows])
    return stream.getvalue()


def half_labelled(rows, labelled):
    return [(label if n < labelled else "", *rest) for n, (label, *rest) in enumerate(rows)]


def read_csv(path):
    with path.open(encoding="utf-8-sig", newline="") as stream:
        return list(csv.DictReader(stream))


def accuracy(dgm, source="test.csv", *options):
    return dgm.json("evaluate", source, *options)[0]["accuracy"]


def info(dgm, *options):
    return dgm.json("store", "info", *options)[0]


def inspected(dgm, *options):
    return dgm.json("inspect", *options)[0]


def files_of(folder):
    return {p: p.read_bytes() for p in folder.rglob("*") if p.is_file() and p.name != "lock"}
