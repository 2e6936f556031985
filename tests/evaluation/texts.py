"""Made-up labelled texts that a classifier gets mostly, but not wholly, right."""

import random
from string import ascii_lowercase

ANIMALS = ("cat", "dog", "owl")
MAIL = ("ham", "spam")
TEXTBOOK = ("train-nb", "--kind", "multinomial", "--alpha", "1")


def word(number):
    return "".join(random.Random(number).choices(ascii_lowercase, k=7))


def noisy_rows(labels, count, seed, signal=0.3):
    """That share of a text's words is its label's own, and the rest is anybody's."""
    rng, rows = random.Random(seed), []
    for number in range(count):
        own = number % len(labels)
        owners = (own if rng.random() < signal else rng.randrange(len(labels)) for _ in range(12))
        rows.append((labels[own], " ".join(word(20 * n + rng.randrange(20)) for n in owners)))
    return rows


def tsv(rows):
    return "label\ttext\n" + "".join(f"{label}\t{text}\n" for label, text in rows)


def train_on(dgm, rows, *options):
    dgm("tokenize", dgm.write("train.tsv", tsv(rows)).name)
    dgm(*TEXTBOOK, *options)
