"""`dgm lm-next --prefix`."""

import pytest
from scipy.stats import beta


def test_the_words_that_fit_share_all_the_probability(rhyme):
    rows = rhyme.json("lm-next", "little", "--alpha", 1, "--prefix", "L")
    # After `little`, lamb has (4 + 5/27) / 5 and little (5/27) / 5.
    assert [list(row.values()) for row in rows] == [
        ["lamb", pytest.approx(113 / 118)],
        ["little", pytest.approx(5 / 118)],
    ]
    assert rhyme("lm-next", "--prefix", "lamb").rows == [["lamb", "1"]]
    assert rhyme("lm-next", "--prefix", "").stdout == rhyme("lm-next").stdout


def test_top_counts_only_words_that_fit(rhyme):
    assert rhyme("lm-next", "--prefix", "b", "--top", 1).rows == [["big", "0.5"]]


@pytest.mark.parametrize("prefix", ["zz", "<"])
def test_no_word_fits(rhyme, prefix):
    result = rhyme("lm-next", "--prefix", prefix)
    assert result.stdout == ""
    assert f"no word that starts with '{prefix}'" in result.stderr
    assert rhyme("lm-next", "--prefix", prefix, "--generate", 3).stdout == ""


def test_no_word_that_fits_is_possible(rhyme):
    assert rhyme("lm-next", "--prefix", "b", "--estimate", "mle").stdout == ""


def test_intervals_are_of_the_share(rhyme):
    lamb, _ = rhyme.json("lm-next", "--prefix", "l", "--interval")
    assert (lamb["low"], lamb["high"]) == pytest.approx(beta.interval(0.95, 5, 5))


def test_it_starts_drawn_text_and_answers_each_line(rhyme):
    rows = rhyme.json("lm-next", "-", "--prefix", "fl", "--generate", 5, stdin="mary\nlittle\n")
    assert [row["text"].split()[0] for row in rows] == ["fleece", "fleece"]


def test_case_counts_in_pretokenized_text(dgm):
    dgm("tokenize", "--pretokenized", dgm.write("a.txt", "Éclair éclat"))
    assert dgm("lm-next", "--prefix", "É").rows == [["Éclair", "1"]]


def test_it_is_part_of_one_word(rhyme):
    assert "start of one word" in rhyme("lm-next", "--prefix", "little la", code=2).stderr
