"""`multi_label.py TRAIN.txt TEST.txt` prints each test line's likeliest label, then its labels.

One LinearSVC a label, with one threshold for all, chosen on a held-out fifth of the training file.
"""

import sys

import numpy as np
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.preprocessing import MultiLabelBinarizer
from sklearn.svm import LinearSVC

PREFIX = "__label__"


def read(path):
    with open(path, encoding="utf-8", newline="\n") as file:
        lines = [line.split() for line in file]
    texts = [" ".join(w for w in words if not w.startswith(PREFIX)) for words in lines]
    labels = [[w.removeprefix(PREFIX) for w in words if w.startswith(PREFIX)] for words in lines]
    return np.array(texts, object), labels


def scores(texts, truths, new_texts):
    tfidf = TfidfVectorizer(ngram_range=(1, 2), sublinear_tf=True)
    rows, new_rows = tfidf.fit_transform(texts), tfidf.transform(new_texts)
    found = np.full((len(new_texts), truths.shape[1]), -9.0)
    for label in np.flatnonzero(truths.any(axis=0)):
        found[:, label] = LinearSVC().fit(rows, truths[:, label]).decision_function(new_rows)
    return found


def micro_f1(given, truths):
    return 2 * (given & truths).sum() / (given.sum() + truths.sum())


(texts, labels), (test_texts, _) = map(read, sys.argv[1:])
binarizer = MultiLabelBinarizer()
truths = binarizer.fit_transform(labels) > 0
held_out, kept = np.split(np.random.default_rng(0).permutation(len(texts)), [len(texts) // 5])
trial = scores(texts[kept], truths[kept], texts[held_out])
threshold = max(np.linspace(-1, 0.5, 31), key=lambda t: micro_f1(trial > t, truths[held_out]))
for row in scores(texts, truths, test_texts):
    print(binarizer.classes_[row.argmax()], ",".join(binarizer.classes_[row > threshold]), sep="\t")
