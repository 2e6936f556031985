"""`dgm lm-next`, on examples small enough to work by hand."""

import re
import shutil

import joblib
import pytest
from scipy import optimize, stats

COUNTS = {
    "mary": 2, "lamb": 4, "little": 4, "big": 0, "fleece": 1,
    "white": 1, "black": 0, "snow": 1, "rain": 0, "<unk>": 4,
}  # fmt: skip


def distribution(dgm, *arguments):
    rows = dgm.json("lm-next", "--top", 0, *arguments)
    assert sum(row["probability"] for row in rows) == pytest.approx(1, abs=1e-12)
    return {row["word"]: row["probability"] for row in rows}


def shares(weights):
    return pytest.approx({word: weight / sum(weights.values()) for word, weight in weights.items()})


def test_with_no_words_it_is_the_add_one_bag_of_words(rhyme):
    rows = rhyme("lm-next").rows
    assert [(word, round(27 * float(p), 6)) for word, p in rows] == [
        ("<unk>", 5), ("lamb", 5), ("little", 5), ("mary", 3), ("fleece", 2),
        ("snow", 2), ("white", 2), ("big", 1), ("black", 1), ("rain", 1),
    ]  # fmt: skip
    assert rhyme("lm-next", "--top", 2).rows == rows[:2]
    assert rhyme("lm-next", "--order", 1, "little").rows == rows


@pytest.mark.parametrize(
    ("options", "added"),
    [
        ("--alpha 0.5", 0.5),
        ("--alpha 0", 0),
        ("--estimate map --alpha 3", 2),
        ("--estimate map", 0),
        ("--estimate mle --alpha 3", 0),
    ],
)
def test_estimates(rhyme, options, added):
    expected = shares({word: count + added for word, count in COUNTS.items()})
    assert distribution(rhyme, *options.split()) == expected


def test_auto_alpha_maximises_the_evidence(rhyme):
    def surprise(alpha):
        return -stats.dirichlet_multinomial.logpmf(list(COUNTS.values()), [alpha] * 10, 17)

    best = optimize.minimize_scalar(surprise, bounds=(0.01, 50), options={"xatol": 1e-9}).x
    expected = shares({word: count + best for word, count in COUNTS.items()})
    assert distribution(rhyme, "--alpha", "auto") == expected


def test_a_file_gives_each_word_its_alpha(rhyme, dgm):
    prior = dgm.write("prior.tsv", "# my beliefs\r\nRain\t10\r\n\r\n<unk> 0\r\nzebra 7\r\n")
    alphas = dict.fromkeys(COUNTS, 1) | {"rain": 10, "<unk>": 0}
    expected = shares({word: count + alphas[word] for word, count in COUNTS.items()})
    assert distribution(rhyme, "--alpha", prior) == expected
    assert "vocabulary: zebra." in rhyme("lm-next", "--alpha", prior).stderr

    even = dgm.write("even.txt", "".join(f"{word} 2\n" for word in COUNTS))
    assert distribution(rhyme, "--alpha", even, "lamb") == distribution(rhyme, "--alpha", 2, "lamb")


@pytest.mark.parametrize("line", ["lamb", "lamb -1", "lamb nan", "lamb two", "big lamb 2"])
def test_a_bad_line_of_alphas_is_named(rhyme, dgm, line):
    prior = dgm.write("prior.txt", f"mary 1\n{line}\n")
    assert "prior.txt:2: expected a word" in rhyme("lm-next", "--alpha", prior, code=65).stderr


@pytest.mark.parametrize("estimate", ["mean", "mle"])
def test_intervals_come_from_the_beta_marginals(rhyme, estimate):
    rows = rhyme.json("lm-next", "--order", 1, "--interval", "--estimate", estimate)
    assert list(rows[0]) == ["word", "probability", "low", "high"]
    for row in rows:
        weight = COUNTS[row["word"]] + 1
        expected = stats.beta(weight, 27 - weight).interval(0.95)
        assert (row["low"], row["high"]) == pytest.approx(expected)


def test_the_shorter_context_is_the_priors_mean(rhyme):
    bigram = (4 + 5 / 27) / (4 + 1)  # little lamb, 4 times of 4
    trigram = (2 + bigram) / (2 + 1)  # had little lamb, twice
    assert distribution(rhyme, "--alpha", 1, "little")["lamb"] == pytest.approx(bigram)
    assert distribution(rhyme, "--alpha", 1, "Had, a LITTLE")["lamb"] == pytest.approx(trigram)
    assert distribution(rhyme, "--estimate", "mle", "lamb")["little"] == 0.5


@pytest.mark.parametrize("context", ["rain", "snow"])
def test_a_context_that_no_word_followed_changes_nothing(rhyme, context):
    assert distribution(rhyme, "--alpha", 1, context) == distribution(rhyme)


def test_with_context_it_is_kneser_ney_of_order_three(rhyme):
    # Too few n-grams to estimate discounts from, so 0.5, 1 and 1.5. Of 11 distinct pairs, one
    # ends in lamb; 7 words end pairs, 1 + 1 + 1 + 1 + 2 + 2 + 3 times.
    unigram = (1 - 0.5 + (4 * 0.5 + 2 * 1 + 1.5) / 10) / 11
    bigram = (2 - 1 + 1 * unigram) / 2  # two different words came before "little lamb"
    trigram = (2 - 1 + 1 * bigram) / 2
    assert distribution(rhyme, "had", "a", "little")["lamb"] == pytest.approx(trigram)


def test_the_words_are_the_end_of_a_text_not_its_start(dgm):
    dgm("tokenize", "--lines", dgm.write("a.txt", "go home\n" + "we go out\n" * 3))
    assert distribution(dgm, "--estimate", "mle", "go")["out"] == 0.75
    assert distribution(dgm, "go") == distribution(dgm, "--order", 2, "we", "go")


def test_an_unknown_word_is_named_and_passed_over(five):
    assert "does not know 'zebra'" in five("lm-next", "zebra", "cheap").stderr
    assert "does not know" not in five("lm-next", "zebra", "cheap", "loan").stderr
    found = distribution(five, "--alpha", 1, "zebra", "cheap")
    assert found == distribution(five, "--alpha", 1, "cheap")


def test_a_label_has_its_own_counts_over_everybodys_words(five):
    ham = dict.fromkeys(["lunch", "today", "meeting", "notes"], 1)
    assert distribution(five, "--label", "SPAM") == shares(
        {"cheap": 4, "pills": 2, "loan": 2} | ham
    )


def test_words_are_counted_and_asked_for_in_their_base_form(dgm):
    text = dgm.write("a.txt", "She saw running mice. They see dogs running; we run home.")
    dgm("tokenize", text, "--lemmatize", "english")
    assert distribution(dgm, "--estimate", "mle", "saw")["run"] == 0.5


def test_mail_fields_and_forgotten_documents_are_left_out(dgm):
    head = "From: ann@example.org\nTo: bob@example.org\nSubject: agenda\n\n"
    dgm("tokenize", dgm.write("a.eml", head + "Click here!\n"), dgm.write("b.eml", head + "secret"))
    dgm("forget", "b.eml")
    assert distribution(dgm) == {"click": 0.5, "here": 0.5}


def test_each_line_of_stdin_is_a_context(rhyme):
    contexts = ["had a little", "", "lamb", "Subject: mary"]
    rows = rhyme("lm-next", "-", "--top", 2, stdin="\n".join(contexts)).rows
    assert rows == [
        [*row, context] for context in contexts for row in rhyme("lm-next", context).rows[:2]
    ]


def test_a_line_is_answered_before_the_next_arrives(rhyme):
    with rhyme.start("lm-next", "-", "--top", 1, "-q") as process:
        for context, word in [(b"little\n", b"lamb"), (b"white\n", b"snow")]:
            process.stdin.write(context)
            process.stdin.flush()
            assert process.stdout.readline().startswith(word + b"\t")
        assert process.communicate() == (b"", b"")


def test_generating_stops_at_the_end_of_the_text_or_the_limit(dgm):
    dgm("tokenize", dgm.write("a.txt", "one two three four"))
    certain = "lm-next", "--estimate", "mle", "--order", 2
    assert dgm(*certain, "--generate", 50).stdout == "one two three four\n"
    assert dgm(*certain, "--generate", 2, "one").stdout == "two three\n"


def test_the_seed_fixes_generated_text(rhyme):
    def texts(seed):
        return rhyme("lm-next", "-", "--generate", 20, "--seed", seed, stdin="mary\n" * 4).rows

    first = texts(1)
    assert first == texts(1) != texts(2)
    assert len({text for text, _ in first}) > 1


def test_generated_chinese_has_no_spaces(dgm):
    dgm("tokenize", dgm.write("a.txt", "我们喜欢 free wifi 和早餐"))
    text = dgm("lm-next", "--estimate", "mle", "--order", 2, "--generate", 20).stdout
    assert text == "我们喜欢 free wifi 和早餐\n"
    assert dgm("lm-next", "我们", "--top", 1).rows[0][0] == "喜欢"


@pytest.mark.parametrize("recipe", ["", "--smoothing dirichlet", "--alpha 2 --estimate map"])
def test_a_saved_model_answers_as_its_store_did(rhyme, dgm, recipe):
    shutil.copytree(rhyme.store, dgm.store)
    dgm("lm-next", *recipe.split(), "--save", "rhyme.lm")
    shutil.rmtree(dgm.store)
    for question in ["--interval", "Little", "had a little", "had a little --order 2"]:
        expected = rhyme("lm-next", *question.split(), *recipe.split())
        found = dgm("lm-next", *question.split(), "--lm", "rhyme.lm")
        assert (found.stdout, found.stderr) == (expected.stdout, expected.stderr)


def test_a_refused_command_leaves_the_saved_model(rhyme, dgm):
    saved = dgm.write("rhyme.lm", "as it was")
    rhyme("lm-next", "little", "--interval", "--save", saved, code=2)
    assert saved.read_text() == "as it was"


def test_files_that_are_no_language_model(rhyme, dgm):
    rhyme("lm-next", "--order", 2, "--save", dgm.folder / "good.lm")
    dgm.write("cut.lm", (dgm.folder / "good.lm").read_bytes()[:-100])
    joblib.dump({"weights": [1.0]}, dgm.folder / "other.joblib")
    for path, code, message in [
        ("absent.lm", 66, "there is no language model at absent.lm"),
        ("cut.lm", 65, "cut.lm is damaged"),
        ("other.joblib", 65, "is not a dgm language model"),
        (".", 65, "is not a dgm language model"),
    ]:
        assert re.search(f"{message}.*--save", dgm("lm-next", "--lm", path, code=code).stderr)
    assert "saved with order 2" in dgm("lm-next", "--lm", "good.lm", "--order", 3, code=2).stderr


@pytest.mark.parametrize(
    ("options", "remedy"),
    [
        ("--estimate map --alpha 0.5", "Raise --alpha, or use --estimate mean"),
        ("--alpha -1", "0 or more"),
        ("--alpha nan", "finite"),
        ("--alpha 1e308", "too large"),
        ("--alpha much", "neither a number nor a file"),
        ("--alpha auto --estimate map", "Give --alpha a number"),
        ("--alpha 1 --smoothing kneser-ney", "belong to Dirichlet"),
        ("--order 6", "1<=x<=5"),
        ("--interval cheap", "Give --order 1"),
        ("--interval --smoothing kneser-ney", "without --smoothing kneser-ney"),
        ("--interval --generate 3", "Leave one out"),
        ("--lm a.lm --label spam", "--label is for building"),
        ("--label eggs", "Choose from: ham, spam"),
    ],
)
def test_wrong_options_get_a_remedy(five, options, remedy):
    result = five("lm-next", *options.split(), code=2)
    assert remedy in result.stderr
    assert not result.stdout


@pytest.mark.parametrize(
    ("options", "unused"),
    [
        ("--generate 5 cheap", "--top 10"),
        ("--generate 5 -", "--top 1"),
        ("--estimate mle", "--alpha 3"),
        ("--estimate mle -", "--alpha 3"),
        ("", "--order 2"),
        ("cheap loan", "--order 5"),
    ],
)
def test_an_option_without_effect_warns_and_changes_nothing(five, options, unused):
    result = five("lm-next", "-q", *options.split(), *unused.split(), stdin="cheap\n")
    assert re.fullmatch(f"dgm: warning: {unused.split()[0]} .*has no effect.*\n", result.stderr)
    assert result.stdout == five("lm-next", *options.split(), stdin="cheap\n").stdout


@pytest.mark.parametrize(
    "options",
    [
        "--estimate mle --alpha 3 --interval",
        "--estimate mle --alpha 3 --order 5 --save {}",
        "--order 5 loan meeting today",  # answered at order 4, which the default would not be
        "--order 5 --generate 3",
        "--order 5 -",
    ],
)
def test_options_that_have_an_effect_do_not_warn(five, tmp_path, options):
    assert five("lm-next", "-q", *options.format(tmp_path / "a.lm").split()).stderr == ""


def test_stores_without_words(dgm):
    assert "dgm tokenize" in dgm("lm-next", code=66).stderr
    dgm("tokenize", f"marks={dgm.write('a.txt', '?!')}")
    assert "has no words" in dgm("lm-next", code=65).stderr
    dgm("tokenize", f"words={dgm.write('b.txt', 'hello')}")
    assert "labelled marks has a word" in dgm("lm-next", "--label", "marks", code=65).stderr
    assert distribution(dgm, "--smoothing", "dirichlet", "hello", "hello") == {"hello": 1}
