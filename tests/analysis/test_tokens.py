import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from dgm_cli.analysis.analyse import analyse_texts
from dgm_cli.analysis.normalise import normalise
from dgm_cli.records import Analysis


def tokens(dgm, text, *options):
    (record,) = dgm.json("tokenize", "--print", *options, stdin=text + "\n")
    return record["tokens"]


def plain_tokens(text):
    return analyse_texts([text], Analysis()).tokens()[0]


@pytest.mark.parametrize(
    ("options", "text", "wanted"),
    [
        ([], "Don’t pay $1,000.50!!!", "don't pay $ 1,000.50 !!"),
        (["--stop-words", "english"], "The soup is not for the cat", "soup not cat"),
        (["--stop-words", "zh,en"], "我们的房间 and 不好", "房间 不好"),
        (["--stem", "english"], "running ponies generously", "run poni generous"),
        (["--stem", "de"], "Häuser", "haus"),
        (["--stem", "no"], "bilene", "bil"),
        (["--lemmatize", "bulgarian"], "книгите", "книга"),
        (["--lemmatize", "english"], "Mice saw children running", "mouse see child run"),
        ([], "北京大学的学生喜欢Python", "北京大学 的 学生 喜欢 python"),
        (["--chinese", "characters"], "学生喜欢Python", "学 生 喜 欢 python"),
        (["--pretokenized"], "U.S. <unk> N n't 学生喜欢 !!!", "U.S. <unk> N n't 学生喜欢 !!!"),
    ],
)
def test_analysis_options(dgm, options, text, wanted):
    assert tokens(dgm, text, *options) == wanted.split()


def test_the_rhyme_is_counted_as_in_the_textbook(dgm, samples):
    rhyme = samples / "rhyme"
    lists = "--stop-words", rhyme / "stop-words.txt", "--vocabulary", rhyme / "dictionary.txt"
    (record,) = dgm.json("tokenize", "--print", rhyme / "rhyme.txt", *lists)
    words = [token for token in record["tokens"] if token not in ",."]
    counts = {"mary": 2, "lamb": 4, "little": 4, "fleece": 1, "white": 1, "snow": 1, "<unk>": 4}
    assert {word: words.count(word) for word in words} == counts


def test_word_lists_are_folded_and_reduced_like_the_text(dgm):
    dgm.write("stop.txt", "\ufeff# my list\r\nTHE\r\nCafe\u0301\r\n")
    dgm.write("words.txt", "Ponies\nrun\n".encode("utf-16"))
    options = "--stop-words", "stop.txt", "--vocabulary", "words.txt", "--stem", "english"
    assert tokens(dgm, "the café pony runs my list", *options) == ["poni", "run", "<unk>", "<unk>"]


def test_the_analysis_sticks_to_the_store_and_its_models(dgm):
    stop_words = dgm.write("stop.txt", "the\n")
    train = dgm.write("train.tsv", "sport\tthe running\nfood\tthe cooking\nfood\tsoup\n")
    dgm("tokenize", train, "--stem", "en", "--stop-words", stop_words)
    stop_words.unlink()
    assert tokens(dgm, "the runs") == ["run"]
    dgm("tokenize", train, "--stem", "English")
    assert "--stem" in dgm("tokenize", train, "--stem", "french", code=2).stderr
    dgm("train-nb", "--kind", "multinomial")
    (record,) = dgm.json("predict", "--explain", stdin="the runs\n")
    assert (record["label"], list(record["explanation"])) == ("sport", ["run"])


@pytest.mark.parametrize(
    ("option", "value", "code"),
    [
        ("--stem", "klingon", 2),
        ("--lemmatize", "klingon", 2),
        ("--stop-words", "klingon", 66),
        ("--vocabulary", "absent.txt", 66),
        ("--vocabulary", "empty.txt", 65),
    ],
)
def test_a_bad_analysis_option_is_named_and_makes_no_store(dgm, option, value, code):
    dgm.write("empty.txt", "\n")
    assert value in dgm("tokenize", "a=-", option, value, stdin="text\n", code=code).stderr
    assert not dgm.store.exists()


@pytest.mark.parametrize(
    ("written", "twin"),
    [
        ("Cafe\u0301 CRE\u0300ME", "café crème"),
        ("ＦＲＥＥ　１００％！", "free 100%!"),
        ("ｶﾞｲﾄﾞ", "ガイド"),
        (unicodedata.normalize("NFD", "한국어 がぎ Việt"), "한국어 がぎ việt"),
        ("STRASSE ΟΔΟΣ İSTANBUL", "straße οδος istanbul"),
        ("vi\u200bag\u00adra 𝐜𝐡𝐞𝐚𝐩 ﬁne", "viagra cheap fine"),
        ("❤\ufe0f", "❤"),
        ("\x1b[1;31mERROR\x1b[0m: disk \x1b[01;31m\x1b[Kful\x1b[m\x1b[Kl", "error: disk full"),
    ],
)
def test_what_looks_the_same_gives_the_same_tokens(written, twin):
    assert plain_tokens(written) == plain_tokens(twin) != []


@given(st.text(st.characters(max_codepoint=0x30FF), max_size=12))
def test_composition_never_matters(text):
    composed, decomposed = (unicodedata.normalize(form, text) for form in ("NFC", "NFD"))
    assert normalise(composed) == normalise(decomposed)


def test_combining_marks_stay_in_their_words():
    assert plain_tokens("हिन्दी भाषा வணக்கம்") == ["हिन्दी", "भाषा", "வணக்கம்"]


# Good texts and bad ones. The last of each is kept back.
SCRIPTS = {
    "hindi good": ["खाना बहुत अच्छा है", "सेवा अच्छी और बढ़िया", "कमरा अच्छा"],
    "hindi bad": ["खाना बहुत खराब है", "सेवा बुरी और बेकार", "कमरा खराब"],
    "thai good": ["อาหารอร่อยมาก", "บริการดีเยี่ยม", "ขนมอร่อย"],
    "thai bad": ["อาหารสกปรกมาก", "บริการช้าเหลือเกิน", "ห้องสกปรก"],
    "japanese good": ["料理がおいしいです", "最高のホテル", "パンはおいしい"],
    "japanese bad": ["料理がまずいです", "最悪のホテル", "パンはまずい"],
    "korean good": ["음식이 맛있어요", "서비스가 최고예요", "빵 맛있다"],
    "korean bad": ["음식이 더러워요", "서비스가 나빠요", "방이 더러워요"],
    "emoji good": ["😀👍🏽", "❤️🎉", "🎉👍🏽🚗"],
    "emoji bad": ["😡👎🏽", "💔🤮", "🤮😡🚗"],
}


@pytest.mark.parametrize("trainer", ["train-nb", "train-svm"])
def test_every_script_classifies(dgm, trainer):
    rows = [f"{label}\t{text}\n" for label, texts in SCRIPTS.items() for text in texts[:-1]]
    dgm("tokenize", dgm.write("train.tsv", "".join(rows)))
    dgm(trainer)
    new = "\n".join(texts[-1] for texts in SCRIPTS.values())
    assert [row[1] for row in dgm("predict", stdin=new).rows] == list(SCRIPTS)


def test_other_options_can_be_previewed_but_not_stored(dgm):
    dgm("tokenize", stdin="two ponies")
    assert dgm("tokenize", "--print", "--stem", "en", stdin="two ponies").rows[0][2] == "two poni"
    assert "conflicts" in dgm("tokenize", "--stem", "en", stdin="two ponies", code=2).stderr


@pytest.mark.slow
def test_a_long_run_of_accents_is_one_word(dgm):
    (record,) = dgm.json("tokenize", "--print", stdin="e" + "\u0301\u0316" * 500_000 + " end")
    assert [len(token) for token in record["tokens"]] == [48, 3]
