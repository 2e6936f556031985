"""Small data sets, spelled out or drawn from a seed."""

import shlex

import numpy as np

FIVE = (
    "spam\tcheap pills cheap\nspam\tcheap loan\n"
    "ham\tlunch today\nham\tloan meeting today\nham\tmeeting notes\n"
)
WORDS = [consonant + vowel + "n" for consonant in "bdfgklmprstv" for vowel in "aeiou"]


def drawn_texts(labels, count, seed=0):
    """(labels, texts): overlapping classes, each smaller than the one before."""
    words = np.random.default_rng(7).dirichlet(np.full(len(WORDS), 0.4), len(labels))
    random, shares = np.random.default_rng(seed), 0.6 ** np.arange(len(labels))
    classes = random.choice(len(labels), count, p=shares / shares.sum())
    texts = [" ".join(random.choice(WORDS, random.integers(3, 10), p=words[c])) for c in classes]
    return [labels[c] for c in classes], texts


def drawn_rows(labels, count, seed=0):
    """(labels, rows) with the columns colour, shape, height and weight."""
    random = np.random.default_rng(seed)
    classes = random.integers(0, len(labels), count)
    rows = [
        [
            ["red", "green", "blue", "grey"][(c + random.geometric(0.6)) % 4],
            str(random.choice(["round", "flat"])),
            round(random.normal(3 * c, 1.5), 4),
            round(random.normal(500 - 40 * c, 60), 2),
        ]
        for c in classes
    ]
    return [labels[c] for c in classes], rows


def tsv(labels, texts):
    return "".join(f"{label}\t{text}\n" for label, text in zip(labels, texts, strict=True))


def sheet(labels, rows, columns="colour,shape,height,weight"):
    lines = [",".join(map(str, [label, *row])) for label, row in zip(labels, rows, strict=True)]
    return "\n".join([f"label,{columns}", *lines, ""])


def lines(texts):
    return "".join(f"{text}\n" for text in texts)


def score_matrix(records):
    """(documents, labels) from the JSON of `predict`."""
    scores = [[s for _, s in sorted(record["scores"].items())] for record in records]
    return np.nan_to_num(np.array(scores, float), nan=-np.inf)


def probability_matrix(records):
    """(documents, labels) from the JSON of `predict --top`, which must name every label."""
    rows = []
    for record in records:
        suffixes = ["", *(f"_{rank}" for rank in range(2, len(record["scores"]) + 1))]
        pairs = sorted((record[f"label{s}"], record[f"probability{s}"]) for s in suffixes)
        rows.append([probability for _, probability in pairs])
    return np.array(rows)


def printed_command(result):
    """The line that a trainer offers for training the same model again, without `dgm`."""
    (line,) = [line for line in result.stderr.splitlines() if line.strip().startswith("dgm train-")]
    return shlex.split(line)[1:]
