"""`network.py UNITS EPOCHS TRAIN.tsv TEST.tsv` prints a label for each test row."""

import sys

from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline


def read(path):
    with open(path, encoding="utf-8", newline="\n") as file:
        return zip(*(line.rstrip("\n").split("\t", 1) for line in file), strict=True)


units, epochs, train, test = sys.argv[1:]
labels, texts = read(train)
_, test_texts = read(test)
model = make_pipeline(
    TfidfVectorizer(sublinear_tf=True, min_df=2),
    MLPClassifier((int(units),), max_iter=int(epochs), random_state=0),
)
print("\n".join(model.fit(texts, labels).predict(test_texts)))
