"""ARPA files out and in: by hand, and against KenLM and IRSTLM."""

import bz2
import gzip
import lzma
import random
import subprocess
from math import log2

import joblib
import pytest

from tests.driver import program

BY_HAND = """\
\\data\\
ngram 1=5
ngram 2=3
ngram 3=1

\\1-grams:
-2\t<unk>
-99\t<s>\t-0.5
-1\t</s>
-0.5\tcat\t-0.25
-0.75\tthe\t-0.125

\\2-grams:
-0.25\t<s> the\t-1
-0.5\tthe cat
-0.125\tcat </s>

\\3-grams:
-0.0625\t<s> the cat

\\end\\
"""
LOG_PROBABILITIES = {
    "the cat": -0.25 - 0.0625 - 0.125,
    "cat the": (-0.5 - 0.5) + (-0.25 - 0.75) + (-0.125 - 1),
    "the dog": -0.25 + (-1 - 0.125 - 2) - 1,
    "The cat.": (-0.5 - 2) - 2 - 1,
}


def log_probabilities(dgm, texts, *options):
    rows = dgm.json("lm-score", "--each", *options, stdin="".join(f"{text}\n" for text in texts))
    return [-row["tokens"] * row["cross_entropy"] / log2(10) for row in rows]


def by_kenlm(path, texts):
    model = pytest.importorskip("kenlm").Model(str(path))
    return [sum(score for score, _, _ in model.full_scores(text)) for text in texts]


def made_up_lines(count, words, seed):
    """Each word favours a few followers, so that n-grams of every length repeat."""
    chance = random.Random(seed)
    for _ in range(count):
        numbers = [chance.randrange(3)]
        while chance.random() < 0.85:
            numbers.append((numbers[-1] * 7 + int(chance.paretovariate(1))) % words)
        yield " ".join(f"w{number}é" for number in numbers)


TRAINING = list(made_up_lines(400, 60, seed=0))
HELD_OUT = [*made_up_lines(100, 60, seed=1), *made_up_lines(50, 70, seed=2), "", "new new w1é"]


@pytest.fixture(scope="module")
def made_up(dgm_in):
    dgm = dgm_in("made-up")
    text = dgm.write("a.txt", "\n".join(TRAINING))
    dgm("tokenize", text, "--lines")
    listed = dgm.write("words.txt", "\n".join(f"w{number}é" for number in [*range(40), 99]))
    dgm("tokenize", text, "--lines", "--vocabulary", listed, "-s", "with-unk")
    dgm.write("alphas.txt", "w1é 7\nw2é 0.1\n")
    return dgm


@pytest.mark.parametrize(
    "recipe",
    [
        *(f"--order {order}" for order in range(1, 6)),
        "--order 1 --smoothing kneser-ney",
        "--order 1 --alpha auto",
        "--order 4 --smoothing dirichlet",
        "--alpha 0.5",
        "--alpha 2 --estimate map",
        "--order 2 --alpha alphas.txt",
        "-s with-unk",
        "-s with-unk --order 1",
    ],
)
def test_an_export_gives_the_same_probabilities_here_and_in_kenlm(made_up, tmp_path, recipe):
    path, text = tmp_path / "m.arpa", "\n".join(HELD_OUT)
    built = made_up.json("lm-score", "--each", *recipe.split(), "--save", path, stdin=text)
    read = made_up.json("lm-score", "--each", "--lm", path, stdin=text)
    assert read == [pytest.approx(row) for row in built]
    assert sum(row["unknown"] for row in built) > 0
    ours = [-row["tokens"] * row["cross_entropy"] / log2(10) for row in built]
    assert by_kenlm(path, HELD_OUT) == pytest.approx(ours, rel=1e-5)


def test_an_export_keeps_its_analysis_and_columns(dgm):
    sheet = dgm.write("a.csv", "who,said,mood\nann,The cats RAN!,up\nbob,A dog runs.,down\n")
    stop_words = dgm.write("stop.txt", "\n".join(["the", "a", *map(str, range(3000))]))
    columns = "--text-column", "said", "--label-column", "mood"
    dgm("tokenize", sheet, *columns, "--stem", "en", "--stop-words", stop_words)
    (built,) = dgm.json("lm-score", sheet, "--save", "m.arpa.gz")
    assert (built["tokens"], built["unknown"]) == (6, 0)
    assert dgm.json("lm-score", sheet, "--lm", "m.arpa.gz") == [pytest.approx(built)]
    path = dgm.write("m.arpa", gzip.decompress((dgm.folder / "m.arpa.gz").read_bytes()))
    assert by_kenlm(path, ["cat ran"]) == pytest.approx(log_probabilities(dgm, ["The Cats ran."]))


def test_next_words_from_an_export_are_kenlms(made_up, tmp_path):
    path = tmp_path / "m.arpa"
    made_up("lm-next", "--save", path)
    offered = made_up.json("lm-next", "w1é", "w8é", "--lm", path, "--top", 0)
    model = pytest.importorskip("kenlm").Model(str(path))
    expected = {
        word: 10 ** [*model.full_scores(f"w1é w8é {word}", bos=False, eos=False)][-1][0]
        for word in " ".join(TRAINING).split()
    }
    total = sum(expected.values())
    found = {row["word"]: row["probability"] * total for row in offered}
    assert found == pytest.approx(expected, rel=1e-5)
    (drawn,) = made_up.json("lm-next", "--lm", path, "--generate", 9)
    assert set(drawn["text"].split()) <= set(expected)
    assert "keeps none" in made_up("lm-next", "--lm", path, "--interval", code=2).stderr


def test_converting_a_saved_model_either_way(made_up, dgm):
    made_up("lm-next", "--order", 4, "--save", dgm.folder / "a.lm")
    dgm("lm-next", "--lm", "a.lm", "--order", 2, "--save", "b.arpa")
    dgm("lm-next", "--lm", "b.arpa", "--save", "c.lm")
    expected = log_probabilities(made_up, HELD_OUT, "--order", 2)
    assert log_probabilities(dgm, HELD_OUT, "--lm", "c.lm") == pytest.approx(expected)
    for source, copy, why in [
        ("a.lm", "d.lm", "--save FILE.arpa"),
        ("c.lm", "d.arpa", "came from an ARPA file"),
        ("b.arpa", "b.arpa", "which --lm reads"),
    ]:
        assert why in dgm("lm-next", "--lm", source, "--save", copy, code=2).stderr


@pytest.mark.parametrize(
    "recipe", ["--estimate mle", "--order 1 --estimate mle", "--alpha 0", "--estimate map"]
)
def test_a_model_with_zeros_is_refused_and_replaces_nothing(five, dgm, recipe):
    path = dgm.write("m.arpa", BY_HAND)
    assert "probability 0" in five("lm-next", *recipe.split(), "--save", path, code=2).stderr
    assert [(file.name, file.read_text()) for file in dgm.folder.iterdir()] == [("m.arpa", BY_HAND)]


def test_what_is_not_saved(five, dgm):
    notes = dgm.write("notes.arpa", "my notes")
    assert "is not an ARPA file" in five("lm-next", "--save", notes, code=2).stderr
    assert notes.read_text() == "my notes"
    assert ".arpa.gz" in five("lm-next", "--save", dgm.folder / "m.arpa.xz", code=2).stderr
    dgm("tokenize", "--pretokenized", dgm.write("a.txt", "<s> hello"))
    assert "cannot hold '<s>'" in dgm("lm-next", "--save", "m.arpa", code=65).stderr


def test_a_file_is_format_1_unless_it_needs_more(dgm):
    def saved_format(*options):
        dgm("lm-next", *options, "--save", "m.lm")
        with (dgm.folder / "m.lm").open("rb") as stream:
            return joblib.load(stream)["version"]

    text = dgm.write("a.txt", "<b>bold</b> words")
    dgm("tokenize", text)
    dgm("tokenize", text, "--strip-html", "-s", "html")
    assert saved_format() == 1
    assert saved_format("--lm", dgm.write("m.arpa", BY_HAND)) == 2
    assert saved_format("-s", "html") == 2
    dgm("lm-next", "--lm", "m.lm", "--save", "m.arpa")
    assert dgm.json("lm-score", "--lm", "m.arpa", stdin="<i>bold</i>")[0]["tokens"] == 2


SAVED_FORMS = {
    "as it is": str.encode,
    "spaces": lambda text: text.replace("\t", "  ").replace("\n", " \n ").encode(),
    "windows": lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
    "utf-16": lambda text: text.encode("utf-16"),
    "preamble": lambda text: f"Made on Monday.\n\n# ngram 1=9\n{text}".encode(),
    "no blank line or last line end": lambda text: text.replace("\n\n", "\n").strip().encode(),
    "blank lines": lambda text: text.replace("\n", "\n\n").encode(),
    "padded counts": lambda text: text.replace("ngram ", "ngram  ").replace("=", "=   ").encode(),
    "<UNK>": lambda text: text.replace("<unk>", "<UNK>").encode(),
    "zero weights": lambda text: text.replace("cat\n", "cat\t0\n").encode(),
    "<s> has 0": lambda text: text.replace("-99", "0").encode(),
    "<s> has -inf": lambda text: text.replace("-99", "-inf").encode(),
    "exponents": lambda text: text.replace("-0.25", "-2.5E-01").encode(),
    "an empty length": lambda text: text.replace("3=1\n", "3=1\nngram 4=0\n").encode(),
    "gzip": lambda text: gzip.compress(text.encode()),
    "bzip2": lambda text: bz2.compress(text.encode()),
    "xz": lambda text: lzma.compress(text.encode()),
}


@pytest.mark.parametrize("form", SAVED_FORMS)
def test_a_file_worked_by_hand(dgm, form):
    dgm.write("model", SAVED_FORMS[form](BY_HAND))
    found = log_probabilities(dgm, [*LOG_PROBABILITIES, "<s> the cat </s>"], "--lm", "model")
    assert found == pytest.approx([*LOG_PROBABILITIES.values(), LOG_PROBABILITIES["the cat"]])


def test_a_model_from_a_pipe(dgm):
    options = "lm-score", dgm.write("a.txt", "the cat\n"), "--lm"
    expected = dgm(*options, dgm.write("m.arpa", BY_HAND)).stdout
    assert dgm(*options, "/dev/stdin", stdin=BY_HAND, fresh=True).stdout == expected


def test_without_unk_the_perplexity_is_kenlms_and_the_adjusted_one_is_usable(dgm):
    path = dgm.write("m.arpa", BY_HAND.replace("1=5", "1=4").replace("-2\t<unk>\n", ""))
    result = dgm("lm-score", "--lm", path, "--format", "jsonl", stdin="the dog")
    assert "has no <unk>" in result.stderr
    adjusted = 10 ** ((0.25 + (1 + 0.125 + 7) + 1) / 3)
    assert result.records[0]["adjusted_perplexity"] == pytest.approx(adjusted)
    ours = log_probabilities(dgm, ["the dog"], "--lm", path)
    assert ours == pytest.approx(by_kenlm(path, ["the dog"]))


def test_words_are_cut_only_where_arpa_cuts_them(dgm):
    odd = b"-3\tform\x0cfeed\n-3\tno\xc2\xa0break\n-3\tcaf\xe9\n-3\t-1\n-3\t\\end\\\n-1\t</s>"
    dgm.write("m.arpa", BY_HAND.replace("1=5", "1=10").encode().replace(b"-1\t</s>", odd))
    result = dgm("lm-next", "--lm", "m.arpa", "--top", 0, "--format", "jsonl")
    assert {"form\ffeed", "no\xa0break", "-1", "\\end\\"} < {row["word"] for row in result.records}
    assert "1 word not in UTF-8" in result.stderr


def test_long_words_that_are_nearly_alike_stay_apart(dgm):
    words = ["x" * length + end for length in range(1, 35) for end in ("", "y", "yx" * 9)]
    dgm("tokenize", "--pretokenized", dgm.write("a.txt", " ".join(words)))
    expected = log_probabilities(dgm, [" ".join(words)], "--save", "m.arpa")
    assert log_probabilities(dgm, [" ".join(words)], "--lm", "m.arpa") == pytest.approx(expected)


@pytest.mark.parametrize("seed", range(3))
def test_any_pruning_in_any_order_follows_the_definition(dgm, seed):
    """KenLM refuses an n-gram whose context is gone, so the oracle is the formula itself."""
    chance = random.Random(seed)
    sections = [{("<s>",), ("</s>",), *zip("abc")}]
    for length in range(2, 7):
        texts = (["<s>", *chance.choices("abc", k=length), "</s>"] for _ in range(3 * length**2))
        sections.append({tuple(text[chance.randrange(3) :][:length]) for text in texts})
        sections[-1] = chance.sample(sorted(sections[-1]), len(sections[-1]) // 3)
    logs = {n: (-chance.random(), chance.uniform(-1, 0.2)) for s in sections for n in sorted(s)}
    lines = ["\\data\\", *(f"ngram {n}={len(s)}" for n, s in enumerate(sections, 1))]
    for length, section in enumerate(sections, 1):
        lines += [f"\\{length}-grams:"]
        lines += [f"{logs[n][0]} {' '.join(n)} {logs[n][1]}" for n in section]
    dgm.write("m.arpa", "\n".join([*lines, "\\end\\"]))

    def log_of(ngram):
        if ngram in logs:
            return logs[ngram][0]
        return logs.get(ngram[:-1], (0, 0))[1] + log_of(ngram[1:])

    texts = [("<s>", *chance.choices("abc", k=chance.randrange(12)), "</s>") for _ in range(200)]
    expected = [sum(log_of(t[: end + 1][-6:]) for end in range(1, len(t))) for t in texts]
    found = log_probabilities(dgm, map(" ".join, texts), "--lm", "m.arpa")
    assert found == pytest.approx(expected, abs=1e-5)
    after = {word: 10 ** log_of((*"abcab", word)) for word in "abc"}
    rows = dgm.json("lm-next", *"abcab", "--lm", "m.arpa")
    assert {r["word"]: r["probability"] * sum(after.values()) for r in rows} == pytest.approx(after)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("\\data\\\n", "", ":5: the n-grams start, and no line above says"),
        ("ngram 2=3", "ngram 2=many", ":3: expected `ngram 2=COUNT`"),
        ("ngram 2=3\n", "", ":3: expected `ngram 2=COUNT`"),
        ("ngram 3=1\n", "", ":17: expected \\end\\, and found `\\3-grams:`"),
        ("2=3", "2=99999999999", ":13: this section has 3 2-grams, and \\data\\ says 99,999,"),
        ("2=3", "2=2", ":13: this section has 3 2-grams"),
        ("-0.5\tthe cat", "-0,5\tthe cat", ":15: `-0,5` is not a log probability"),
        ("-0.5\tthe cat", "0.5\tthe cat", ":15: `0.5` is not a log probability"),
        ("-0.5\tthe cat", "nan\tthe cat", ":15: `nan` is not a log probability"),
        ("-0.5\tthe cat", "-0.5\tthe", ":15: expected a log probability, 2 words"),
        ("-0.5\tthe cat", "-0.5\tthe cat the", ":15: `the` is not a back-off weight"),
        ("-0.5\tthe cat", "-0.5\tthe cat\tinf", ":15: `inf` is not a back-off weight"),
        ("-0.5\tthe cat", "-0.5\tthe dog", ":15: the word `dog` is not among the 1-grams"),
        ("-0.5\tthe cat", "-0.5\tcat </s>", ":16: this n-gram is on line 15 too"),
        ("-2\t<unk>", "-2\tcat", ":10: this n-gram is on line 7 too"),
        ("-1\t</s>", "-1\tdog", ":12: the 1-grams above have no </s>"),
        ("-0.0625\t<s> the cat\n\n\\end\\\n", "", ":18: the file ends after 0 3-grams of 1"),
        (" cat\n\n\\end\\\n", "", ":19: expected a log probability, 3 words"),
        ("\\end\\\n", "", ":20: the file ends before \\end\\"),
        ("\\end\\\n", "\\end\\\n\\data\\\n", ":22: there is more after \\end\\"),
        ("\\data\\\n", "# dgm: {\n\\data\\\n", ":2: the `# dgm:` lines above are damaged"),
        ("\\data\\\n", "iARPA\n\\data\\\n", " is not ARPA, but IRSTLM's iARPA"),
        ("\\data\\\n", "qARPA 3 256\n\\data\\\n", " is not ARPA, but IRSTLM's quantised"),
        (
            BY_HAND,
            "mmap lm http://kheafield.com/code format version 5\n\0",
            " is not ARPA, but Ken",
        ),
        (BY_HAND, "just text\n", " is not a dgm language model, nor an ARPA file"),
    ],
    ids=lambda text: text[:30],
)
def test_a_malformed_file_gets_its_place_and_cause(dgm, old, new, message):
    dgm.write("m.arpa", BY_HAND.replace(old, new))
    result = dgm("lm-score", "--lm", "m.arpa", stdin="the cat", code=65)
    assert f"m.arpa{message}" in result.stderr
    assert result.stdout == ""


def test_lines_are_counted_across_blocks(dgm):
    words = "".join(f"-5\tword{number}\n" for number in range(50_000))
    text = BY_HAND.replace("1=5", "1=50005").replace("-1\t</s>\n", f"{words}-1\t</s>\n")
    dgm.write("m.arpa", text.replace("-0.5\tthe cat", "x\tthe cat"))
    assert "m.arpa:50015: `x`" in dgm("lm-next", "--lm", "m.arpa", code=65).stderr


def test_damaged_compression(dgm):
    dgm.write("m.arpa.gz", gzip.compress(BY_HAND.encode())[:-4])
    assert "m.arpa.gz: its compressed" in dgm("lm-next", "--lm", "m.arpa.gz", code=65).stderr


def irstlm(dgm, *arguments):
    subprocess.run([program("irstlm"), *arguments], cwd=dgm.folder, check=True, capture_output=True)


def built_by_irstlm(dgm, lines, *options):
    dgm.write("marked.txt", "".join(f"<s> {line} </s>\n" for line in lines))
    irstlm(dgm, "tlm", "-tr=marked.txt", "-o=irstlm.arpa", *options)
    return dgm.folder / "irstlm.arpa"


@pytest.mark.parametrize("options", ["-n=3 -lm=wb", "-n=4 -lm=sb -bo=yes", "-n=5 -lm=wb -ps=no"])
def test_a_file_from_irstlm_scores_as_in_kenlm(dgm, options):
    path = built_by_irstlm(dgm, TRAINING, *options.split())
    expected = by_kenlm(path, HELD_OUT)
    assert log_probabilities(dgm, HELD_OUT, "--lm", path) == pytest.approx(expected, rel=1e-5)


def test_irstlm_reads_our_export_and_its_binary_is_named(made_up, dgm):
    made_up("lm-next", "-s", "with-unk", "--save", dgm.folder / "ours.arpa")
    irstlm(dgm, "compile-lm", "ours.arpa", "binary")
    assert "IRSTLM's binary format" in dgm("lm-next", "--lm", "binary", code=65).stderr
    irstlm(dgm, "compile-lm", "--text=yes", "binary", "back.arpa")
    expected = log_probabilities(made_up, HELD_OUT, "-s", "with-unk")
    found = log_probabilities(dgm, HELD_OUT, "--lm", "back.arpa")
    assert found == pytest.approx(expected, rel=1e-4)


def kenlm_perplexity(path, test):
    lines = test.read_text().splitlines()
    return 10 ** (-sum(by_kenlm(path, lines)) / sum(len(line.split()) + 1 for line in lines))


@pytest.mark.slow
@pytest.mark.parametrize("order", [3, 5])
def test_treebank_export(dgm, corpora, order):
    test = corpora / "ptb" / "test.txt"
    dgm("tokenize", corpora / "ptb" / "train.txt", "--lines", "--pretokenized")
    (ours,) = dgm.json("lm-score", test, "--order", order, "--save", "ptb.arpa")
    theirs = kenlm_perplexity(dgm.folder / "ptb.arpa", test)
    assert ours["perplexity"] == pytest.approx(theirs, rel=1e-5)


@pytest.mark.slow
def test_treebank_from_irstlm(dgm, corpora):
    lines = (corpora / "ptb" / "train.txt").read_text().splitlines()
    path, test = built_by_irstlm(dgm, lines, "-n=3", "-lm=wb"), corpora / "ptb" / "test.txt"
    (ours,) = dgm.json("lm-score", test, "--lm", path)
    assert ours["perplexity"] == pytest.approx(kenlm_perplexity(path, test), rel=1e-5)
