"""`text.py METHOD TRAIN.tsv TEST.tsv` prints a label for each test row."""

import sys

from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer
from sklearn.naive_bayes import ComplementNB, MultinomialNB
from sklearn.pipeline import make_pipeline, make_union
from sklearn.svm import LinearSVC


def read(path):
    with open(path, encoding="utf-8", newline="\n") as file:
        return zip(*(line.rstrip("\n").split("\t", 1) for line in file), strict=True)


def unspaced(text):
    return text.lower().replace(" ", "")


def nbsvm(rows, labels, test_rows):
    """Wang and Manning 2012, one class against the rest."""
    import numpy as np

    classes, scores = np.unique(labels), []
    for label in classes:
        chosen = np.array(labels) == label
        p, q = (1 + np.asarray(rows[side].sum(axis=0)) for side in (chosen, ~chosen))
        ratios = np.log(p / p.sum()) - np.log(q / q.sum())
        svm = LinearSVC(C=0.1).fit(rows.multiply(ratios).tocsr(), chosen)
        scores.append(svm.decision_function(test_rows.multiply(ratios).tocsr()))
    return classes[np.argmax(scores, axis=0)]


method, train, test = sys.argv[1:]
labels, texts = read(train)
_, test_texts = read(test)
# The default pattern drops words of one character, and Chinese has many.
words = {} if sum(map(str.isascii, texts)) > len(texts) / 2 else {"token_pattern": r"\w+"}
tfidf = TfidfVectorizer(ngram_range=(1, 2), sublinear_tf=True, **words)

if method == "nbsvm":
    presence = CountVectorizer(ngram_range=(1, 2), binary=True, token_pattern=r"\w+|[^\w\s]")
    guesses = nbsvm(presence.fit_transform(texts), labels, presence.transform(test_texts))
else:
    characters = TfidfVectorizer(
        analyzer="char", ngram_range=(1, 2), sublinear_tf=True, preprocessor=unspaced
    )
    steps = {
        "multinomial": (CountVectorizer(**words), MultinomialNB()),
        "complement": (TfidfVectorizer(sublinear_tf=True, **words), ComplementNB()),
        "svm": (tfidf, LinearSVC()),
        "svm-characters": (make_union(tfidf, characters), LinearSVC()),
    }[method]
    guesses = make_pipeline(*steps).fit(texts, labels).predict(test_texts)
print("\n".join(guesses))
