"""The n-gram models, against the same formulas written out over dictionaries."""

from collections import Counter, defaultdict

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dgm_cli.arrays.types import offsets_of
from dgm_cli.choices import Estimate, Smoothing
from dgm_cli.solvers.language.ngram_model import NgramRecipe, fit_ngram_model
from dgm_cli.solvers.language.ngrams import UNKNOWN, stream_of

START = "start"


def as_stream(texts, words):
    flat = np.array([word for text in texts for word in text], np.int32)
    return stream_of(flat, offsets_of(np.array([len(text) for text in texts])), words)


def fit(texts, words, recipe):
    model = fit_ngram_model(as_stream(texts, words), words, recipe)
    model.check(words)
    return model


def random_texts(seed, count, words):
    """Zipfian words, half of them among a few that the word before favours."""
    random = np.random.default_rng(seed)
    texts = [[] for _ in range(count)]
    for text in texts:
        for _ in range(random.integers(12)):
            shift = 7 * text[-1] if text and random.random() < 0.5 else 0
            text.append(int(shift + random.zipf(1.6)) % words)
    return texts


def events(texts, end, order):
    for text in texts:
        marked = [START, *text, end]
        for place in range(1, len(marked)):
            yield tuple(marked[max(0, place - order + 1) : place]), marked[place]


def followers_of(texts, end, order):
    followers = defaultdict(Counter)
    for context, word in events(texts, end, order):
        for start in range(len(context) + 1):
            followers[context[start:]][word] += 1
    return followers


class PlainKneserNey:
    def __init__(self, texts, words, order):
        self.outcomes = words + 1
        self.followers = defaultdict(Counter)
        for context, seen in followers_of(texts, words, order).items():
            if len(context) == order - 1 or context[:1] == (START,):
                self.followers[context] = seen
            if context:
                self.followers[context[1:]].update(seen.keys())
        self.discounts = [self.discounts_after(length) for length in range(order)]

    def discounts_after(self, length):
        rows = [seen for context, seen in self.followers.items() if len(context) == length]
        n = Counter(count for seen in rows for count in seen.values())
        if all(n[k] for k in (1, 2, 3, 4)):
            y = n[1] / (n[1] + 2 * n[2])
            found = [1 - 2 * y * n[2] / n[1], 2 - 3 * y * n[3] / n[2], 3 - 4 * y * n[4] / n[3]]
            if min(found) > 0:
                return [0, *found]
        return [0, 0.5, 1, 1.5]

    def probability(self, context, word):
        shorter = self.probability(context[1:], word) if context else 1 / self.outcomes
        if not (seen := self.followers.get(context)):
            return shorter
        discount = self.discounts[len(context)]
        freed = sum(discount[min(count, 3)] for count in seen.values())
        return (seen[word] - discount[min(seen[word], 3)] + freed * shorter) / seen.total()


def plain_dirichlet(followers, outcomes, alpha, context, word):
    seen = followers[context]
    total = sum(seen[outcome] for outcome in range(outcomes))
    if not context:
        return (seen[word] + alpha) / (total + alpha * outcomes)
    shorter = plain_dirichlet(followers, outcomes, alpha, context[1:], word)
    return (seen[word] + alpha * shorter) / (total + alpha)


@pytest.mark.parametrize("order", [1, 2, 3, 4, 5])
@pytest.mark.parametrize(("size", "estimated"), [(3, False), (900, True)])
def test_kneser_ney_is_chen_and_goodmans(order, size, estimated):
    texts, fresh = random_texts(0, size, 300), [*random_texts(1, 30, 300), [1, UNKNOWN, 1, 2]]
    plain = PlainKneserNey(texts, 300, order)
    assert any(found != [0, 0.5, 1, 1.5] for found in plain.discounts) == estimated

    model = fit(texts, 300, NgramRecipe(order, Smoothing.KNESER_NEY))
    expected = [plain.probability(*event) for event in events(fresh, 300, order)]
    assert model.probabilities(as_stream(fresh, 300)) == pytest.approx(expected, rel=1e-12)


@pytest.mark.parametrize("order", [1, 2, 3, 4, 5])
def test_a_given_alpha_is_mackay_and_petos(order):
    texts, fresh = random_texts(0, 200, 20), random_texts(1, 15, 20)
    followers = followers_of(texts, 20, order)
    model = fit(texts, 20, NgramRecipe(order, Smoothing.DIRICHLET, 0.7))

    expected = [plain_dirichlet(followers, 21, 0.7, *event) for event in events(fresh, 20, order)]
    assert model.probabilities(as_stream(fresh, 20)) == pytest.approx(expected, rel=1e-12)
    for text in fresh:  # the next word is never the end, so there is one outcome fewer
        context = tuple(text[max(0, len(text) - order + 1) :])
        expected = [plain_dirichlet(followers, 20, 0.7, context, word) for word in range(20)]
        assert model.next_probabilities(text) == pytest.approx(expected, rel=1e-12)


METHODS = [
    (None, None, Estimate.MEAN),
    (Smoothing.KNESER_NEY, None, Estimate.MEAN),
    (Smoothing.DIRICHLET, "auto", Estimate.MEAN),
    (Smoothing.DIRICHLET, 1.5, Estimate.MAP),
    (Smoothing.DIRICHLET, None, Estimate.MLE),
    (Smoothing.DIRICHLET, np.array([0.0, 3.0, 0.5, 1.0]), Estimate.MEAN),
]
tiny_corpora = st.lists(st.lists(st.integers(0, 3), max_size=8), min_size=1, max_size=5).filter(any)
contexts = st.lists(st.integers(UNKNOWN, 3), max_size=6)


@pytest.mark.parametrize("method", METHODS)
@settings(max_examples=30, deadline=None)
@given(texts=tiny_corpora, order=st.integers(1, 5), context=contexts)
def test_every_distribution_sums_to_one_and_scoring_uses_it(method, texts, order, context):
    model = fit(texts, 4, NgramRecipe(order, *method))
    for may_end in (False, True):
        p = model.next_probabilities(context, may_end=may_end)
        assert p.sum() == pytest.approx(1, abs=1e-12)
        assert p.min() >= 0

    scored = [model.probabilities(np.array([*context, word]))[-1] for word in range(5)]
    assert scored == pytest.approx(model.next_probabilities([4, *context], may_end=True))


@pytest.mark.parametrize("method", METHODS[:4])
def test_a_lower_order_is_the_same_inside_a_higher_one(method):
    texts, fresh = random_texts(0, 300, 50), as_stream(random_texts(1, 20, 50), 50)
    highest = fit(texts, 50, NgramRecipe(4, *method))
    for order in (1, 2, 3):
        alone = fit(texts, 50, NgramRecipe(order, *method))
        assert np.array_equal(highest.up_to(order).probabilities(fresh), alone.probabilities(fresh))


def test_fitted_strengths_beat_any_one_alpha_on_new_text():
    texts, fresh = random_texts(0, 2000, 300), as_stream(random_texts(1, 500, 300), 300)

    def log_likelihood(alpha):
        model = fit(texts, 300, NgramRecipe(3, Smoothing.DIRICHLET, alpha))
        return np.log(model.probabilities(fresh)).sum()

    assert log_likelihood("auto") > max(map(log_likelihood, [0.1, 1.0, 10.0, 30.0, 100.0, 300.0]))


def test_generated_words_follow_the_model():
    model = fit([[0, 1], [0, 1], [0, 1], [0, 2]], 3, NgramRecipe(3, Smoothing.DIRICHLET, 0.0))
    random = np.random.default_rng(0)
    drawn = Counter(tuple(model.generate([], 9, random)) for _ in range(400))
    assert drawn.keys() == {(0, 1), (0, 2)}
    assert drawn[0, 1] == pytest.approx(300, abs=30)
