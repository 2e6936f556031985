"""Thresholds are shown as probabilities, and part the verdicts where they say they do."""

import re

import pytest

from dgm_cli.model.cutoffs import probability_text
from tests.training.mailboxes import Post, account, learn


@pytest.fixture(scope="module")
def site(dgm_in):
    """A store, and new mail that shades from good to spam."""
    dgm, post = dgm_in("cutoffs"), Post()
    account(dgm, post, good=150, junk=60)
    learn(dgm)
    for spam_words in [*range(51)] * 4:
        words = post.text("spam").split()[:spam_words] + post.text("ham").split()[spam_words:]
        post.send_text(dgm.folder / "new", " ".join(words))
    return dgm


@pytest.mark.slow
@pytest.mark.parametrize("trainer", ["train-svm", "train-nb", "train-nn --epochs 30"])
def test_the_probabilities_part_the_verdicts(site, trainer):
    summary = site(*trainer.split()).stderr
    (facts,) = site.json("inspect")
    spam_from, ham_below = facts["spam_from_probability"], facts["ham_below_probability"]
    predictions = site.json("predict", "new")
    for each in predictions:
        of_spam = each["probability"] if each["label"] == "spam" else 1 - each["probability"]
        expected = "spam" if of_spam >= spam_from else "ham" if of_spam < ham_below else "unsure"
        assert each["verdict"] == expected
    assert {each["verdict"] for each in predictions} == {"ham", "unsure", "spam"}

    (tested,) = site.json("evaluate", "spam=new")
    assert tested["spam_from_probability"] == spam_from
    assert "spam_from_probability" not in site.json("evaluate", "--cv", 2)[0]
    texts = {
        r"takes a probability of ([\d.]+), and ham takes over ([\d.]+);": summary,
        r"spam from +([\d.]+) .*\n.*\(ham ([\d.]+)\)": site("inspect", "--format", "table").stdout,
        r"Spam from +([\d.]+) .*\nHam above +([\d.]+)": site(
            "evaluate", "spam=new", "--format", "table"
        ).stdout,
    }
    for pattern, text in texts.items():
        shown = [float(figure) for figure in re.search(pattern, text).groups()]
        assert shown == pytest.approx([spam_from, 1 - ham_below], abs=5e-5)


def test_a_model_that_calls_nothing_spam_says_so(dgm):
    dgm("tokenize", dgm.write("two.tsv", "ham\tlunch today\nspam\tcheap pills\n"))
    dgm("train-svm")
    assert "spam_from_probability" not in dgm.json("inspect")[0]
    assert re.search("spam from +never\n", dgm("inspect", "--format", "table").stdout)


@pytest.mark.parametrize(
    ("probability", "text"),
    [
        (0.5, "0.5000"),
        (0.93121, "0.9312"),
        (0.99996, "0.999960"),
        (0.00000123, "0.0000012"),
        (1 - 3e-10, "0.9999999997"),
        (1 - 1e-12, "nearly 1"),
        (1.0, "nearly 1"),
    ],
)
def test_a_threshold_near_one_is_not_rounded_to_it(probability, text):
    assert probability_text(probability) == text
