"""`dgm lm-score`, by hand and on the Penn Treebank."""

from math import log2
from unittest.mock import ANY

import pytest


def score_of(*probabilities, unknown=0):
    bits = -sum(map(log2, probabilities)) / len(probabilities)
    fields = {"tokens": len(probabilities), "unknown": unknown}
    figures = {"cross_entropy": bits, "perplexity": 2**bits, "adjusted_perplexity": ANY}
    return pytest.approx(fields | figures)


def test_the_end_of_the_text_is_counted_and_scored(rhyme):
    (score,) = rhyme.json("lm-score", "--order", 1, stdin="Mary had a lamb!")
    assert list(score) == [
        "tokens",
        "unknown",
        "cross_entropy",
        "perplexity",
        "adjusted_perplexity",
    ]
    # 17 words and an end, over 10 words and the end: mary <unk> lamb END.
    assert score == score_of(3 / 29, 5 / 29, 5 / 29, 2 / 29, unknown=1)


def test_a_text_is_predicted_from_its_start(five):
    (score,) = five.json("lm-score", "--estimate", "mle", stdin="cheap loan")
    assert score == score_of(2 / 5, 1 / 2, 1)


def test_an_unknown_word_costs_what_an_unseen_one_does(five):
    options = "lm-score", "--each", "--label", "spam"
    unseen, unknown, fluent = five.json(*options, stdin="cheap lunch\ncheap zebra\ncheap loan\n")
    assert (unseen["unknown"], unknown["unknown"]) == (0, 1)
    assert unknown["perplexity"] == pytest.approx(unseen["perplexity"])
    assert unknown["perplexity"] > fluent["perplexity"]


def test_a_corpus_with_its_own_unk_uses_it(dgm):
    dgm("tokenize", "--pretokenized", dgm.write("a.txt", "a <unk> <unk>"))
    literal, mapped = dgm.json("lm-score", "--order", 1, "--each", stdin="<unk>\nzebra\n")
    assert literal.pop("id") == "-:1"
    assert literal == score_of(3 / 7, 2 / 7)
    assert mapped.pop("id") == "-:2"
    assert mapped == score_of(3 / 7, 2 / 7, unknown=1)


def test_each_line_gets_a_row_and_they_make_the_total(five):
    text = "cheap loan today\n\nzebra\nmeeting notes\n"
    rows = five.json("lm-score", "--each", stdin=text)
    assert [(row["tokens"], row["unknown"]) for row in rows] == [(4, 0), (1, 0), (2, 1), (3, 0)]
    for row, line in zip(rows, text.splitlines(), strict=True):
        (alone,) = five.json("lm-score", stdin=line + "\n")
        assert alone["perplexity"] == pytest.approx(row["perplexity"])
    (total,) = five.json("lm-score", stdin=text)
    bits = sum(row["tokens"] * row["cross_entropy"] for row in rows)
    assert (total["tokens"], total["cross_entropy"]) == (10, pytest.approx(bits / 10))


def test_a_saved_model_reads_the_twin_of_its_training_file(dgm):
    sheet = dgm.write("a.csv", "who,said,mood\nann,good day,up\nbob,bad day,down\n")
    dgm("tokenize", sheet, "--text-column", "said", "--label-column", "mood")
    built = dgm.json("lm-score", sheet, "--order", 2, "--save", "a.lm")
    assert (built[0]["tokens"], built[0]["unknown"]) == (6, 0)
    assert dgm.json("lm-score", sheet, "--lm", "a.lm", "--store", "nowhere") == built


def test_infinite_perplexity_is_explained(five):
    options = "lm-score", "--estimate", "mle"
    result = five(*options, "-q", stdin="notes cheap\ncheap loan\n")
    assert result.rows == [["6", "0", "inf", "inf", "inf"]]
    assert "1 document is infinite" in result.stderr
    assert five.json(*options, stdin="zebra")[0]["perplexity"] is None


def test_alpha_has_no_effect_on_maximum_likelihood(five):
    options = "lm-score", "--estimate", "mle", "-q"
    result = five(*options, "--alpha", 3, stdin="cheap loan")
    assert "--alpha has no effect" in result.stderr
    assert result.stdout == five(*options, stdin="cheap loan").stdout


def test_nothing_to_score(five):
    assert "no document to score" in five("lm-score", code=65).stderr
    assert five("lm-score", "--each").stdout == ""
    assert "absent.txt" in five("lm-score", "absent.txt", code=66).stderr


@pytest.fixture(scope="module")
def treebank_perplexity(dgm_in, corpora):
    dgm = dgm_in("treebank")
    dgm("tokenize", corpora / "ptb" / "train.txt", "--lines", "--pretokenized")

    def perplexity(*options):
        (score,) = dgm.json("lm-score", corpora / "ptb" / "test.txt", *options)
        assert (score["tokens"], score["unknown"]) == (82_430, 0)
        return score["perplexity"]

    return perplexity


def test_treebank_add_one(treebank_perplexity):
    assert treebank_perplexity("--order", 1) == pytest.approx(639.8, abs=0.05)


def test_treebank_kneser_ney(treebank_perplexity):
    assert treebank_perplexity("--order", 5) == pytest.approx(141.2, abs=0.05)


def test_treebank_fitted_dirichlet(treebank_perplexity):
    assert 141.2 < treebank_perplexity("--order", 5, "--smoothing", "dirichlet") < 154
