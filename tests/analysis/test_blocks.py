"""The hashed, vectorised features against the same features made of strings."""

import re
from collections import Counter

from hypothesis import given
from hypothesis import strategies as st

from dgm_cli.analysis.analyse import analyse_texts
from dgm_cli.features.counter import FeatureCounter, FeatureKind
from dgm_cli.records import Analysis

WORDS = ["a", "b", "ab", "ba", "banana", "été", "😀", "中", "中文", "文章", "𠀀中"]
MARKS = ["!", "?"]
documents = st.lists(st.lists(st.sampled_from(WORDS + MARKS), max_size=8), min_size=1, max_size=5)


def counter_of(documents):
    counter = FeatureCounter(analyse_texts(map(" ".join, documents), Analysis()))
    return counter, counter.corpus.tokens()


def counts(counter, *block):
    counted = counter.count(FeatureKind(*block))
    names = [counted.name(column) for column in range(len(counted.keys))]
    assert len(set(names)) == len(set(counted.keys.tolist())) == len(names)
    return [
        {name: count for name, count in zip(names, row, strict=True) if count}
        for row in counted.counts.to_dense().tolist()
    ]


def runs(items, size):
    return [items[start : start + size] for start in range(len(items) - size + 1)]


def is_han(word):
    return word[0] in "中文章𠀀"


@given(documents, st.integers(2, 4))
def test_word_ngrams(documents, size):
    counter, tokens = counter_of(documents)
    versions = {
        "word-ngrams": [[token for token in own if token not in MARKS] for own in tokens],
        "token-ngrams": tokens,
        "marked-ngrams": [["<s>", *own, "</s>"] for own in tokens],
    }
    for kind, version in versions.items():
        wanted = [Counter(map(" ".join, runs(own, size))) for own in version]
        assert counts(counter, kind, size) == wanted


@given(documents, st.integers(2, 5))
def test_character_ngrams(documents, shortest):
    def pieces(word):
        for run in (run for size in range(shortest, 6) for run in runs(f" {word} ", size)):
            yield f"[{'*' * (run[0] != ' ')}{run.strip()}{'*' * (run[-1] != ' ')}]"

    counter, tokens = counter_of(documents)
    words = [[word for word in own if word not in MARKS and not is_han(word)] for own in tokens]
    wanted = [Counter(piece for word in own for piece in pieces(word)) for own in words]
    assert counts(counter, "characters", shortest) == wanted


@given(documents, st.integers(1, 2))
def test_han_runs_cross_words_but_nothing_else(documents, size):
    counter, tokens = counter_of(documents)
    texts = ["".join(word if is_han(word) else " " for word in own) for own in tokens]
    wanted = [
        Counter(f"[*{run}*]" for stretch in re.findall(r"\S+", text) for run in runs(stretch, size))
        for text in texts
    ]
    assert counts(counter, "syllables", size) == wanted


@given(documents)
def test_a_features_key_does_not_depend_on_the_other_documents(documents):
    for block in [
        FeatureKind("marked-ngrams", 2),
        FeatureKind("characters", 2),
        FeatureKind("syllables", 2),
    ]:
        together, alone = (counter_of(some)[0].count(block) for some in (documents, documents[-1:]))
        named = [{c.name(n): key for n, key in enumerate(c.keys)} for c in (together, alone)]
        assert named[1].items() <= named[0].items()
