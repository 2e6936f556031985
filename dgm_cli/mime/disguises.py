"""Words spelled so that a person reads them and a filter does not. Real spellings stay."""

import re
from functools import lru_cache, partial
from itertools import takewhile
from string import ascii_lowercase
from unicodedata import category

from dgm_cli.kernels.characters import CharacterClass
from dgm_cli.mime.tricks import Trick
from dgm_cli.unicode import visible

_LATIN = "A-Za-z\xc0-\xd6\xd8-\xf6\xf8-\u024f\u1e00-\u1eff"
_GREEK, _CYRILLIC = "\u0386-\u03ff\u1f00-\u1fbc", "\u0400-\u0481\u048a-\u052f"
_OTHER = f"{_GREEK}{_CYRILLIC}\u0531-\u0586\u13a0-\u13f5"  # with Armenian and Cherokee
_OTHER_LETTER = CharacterClass(f"[{_OTHER}]")
_MIXED_WORD = (
    f"(?<![{_LATIN}{_OTHER}])(?:[{_LATIN}]++[{_OTHER}]|[{_OTHER}]++[{_LATIN}])[{_LATIN}{_OTHER}]*+"
)
# Letters of each script, and the Latin ones that they cannot be told from.
_CYRILLIC_TWINS = "аеорсухіїёјѕАВЕКМНОРСТХУІЇЁЈЅ", "aeopcyxiïëjsABEKMHOPCTXYIÏËJS"
_GREEK_TWINS = "ονόΑΒΕΖΗΙΚΜΝΟΡΤΥΧ", "ovóABEZHIKMNOPTYX"
# These pass only inside a Latin word. μ, π and Ω are left out, as units and formulas have them.
_NEAR_TWINS = (
    "ԁһӏԛԝѵүҽғкмтнвпгьԚԜҮӀѴαιρυκτεχηωϲϳϹօսոհցզՏՕՍᎪᏴᏟᎠᎬᏀᎻᎫᏦᏞᎷᏢᎡᏚᎢᏙᎳᏃ",
    "dhlqwvyefkmthbnrbQWYIVaipuktexnwcjCounhgqSOUABCDEGHJKLMPRSTVWZ",
)
_TO_LATIN = str.maketrans(
    *map("".join, zip(_CYRILLIC_TWINS, _GREEK_TWINS, _NEAR_TWINS, strict=True))
)
_FROM_LATIN = {
    f"[{_CYRILLIC}]++": str.maketrans(*reversed(_CYRILLIC_TWINS)),
    f"[{_GREEK}]++": str.maketrans(*reversed(_GREEK_TWINS)),
}

_SMALL_CAPITALS = "ᴀʙᴄᴅᴇꜰɢʜɪᴊᴋʟᴍɴᴏᴘꞯʀꜱᴛᴜᴠᴡxʏᴢ"
# Text generators borrow a letter each for F and Q.
_FROM_SMALL_CAPITALS = str.maketrans(_SMALL_CAPITALS + "ғǫ", ascii_lowercase + "fq")
_SMALL_CAPITAL = f"[{_SMALL_CAPITALS.replace('x', '')}]"
_NOT_PHONETIC = CharacterClass("[ᴀᴄᴅᴇꜰᴊᴋᴍᴏᴘꞯꜱᴛᴜᴠᴡᴢ]")  # the IPA has the others
_SMALL_CAPITAL_RUN = f"(?<![ғǫ])[ғǫ]*+{_SMALL_CAPITAL}(?:{_SMALL_CAPITAL}|[ғǫ])*+"

_MAYBE_MARK = r"[^\0-\u02ff\u2000-\u20cf\w]"  # `re` has no class for combining marks
_AFTER_A_LETTER = f"{_MAYBE_MARK}(?<=[0-9{_LATIN}{_GREEK}{_CYRILLIC}].){_MAYBE_MARK}*+"
# The accents that some language writes on these scripts, and the keycap of an emoji.
_REAL_MARK = (
    "[\u0300-\u0304\u0306-\u030d\u030f-\u0311\u0313-\u0315\u031b\u0323-\u0329\u032d-\u0331"
    "\u0342-\u0345\u0358\u0361\u0483-\u0487\u1dc4-\u1dc7\u20e3]"
)
_MOST_REAL_MARKS = 3  # on one letter, as in ancient Greek
_SPLIT_UNSEEN = "[\u200b-\u200d\u2060-\u2064\ufeff\u034f]"
_SPLIT_WORD = f"{_SPLIT_UNSEEN}(?<=[A-Za-z].){_SPLIT_UNSEEN}*+[A-Za-z]"
# Most text beyond Latin-1 has only more Latin letters, punctuation and symbols.
_UNUSUAL = CharacterClass(
    r"[^\0-\xac\xae-\u02ff\u2010-\u2029\u2030-\u205f\u20a0-\u20cf\u2100-\u2bff\u3000-\u3029]"
)
_LONGEST_WORD = 100
_SAMPLE = 20_000  # characters that decide a text's main script


def undisguised(text: str, tricks: set[Trick]) -> str:
    """The text as a person reads it. Adds the tricks that were undone to `tricks`."""
    if text.isascii() or not _UNUSUAL.occurs_in(text):
        return text
    if re.search(_SPLIT_WORD, text):
        tricks.add(Trick.INVISIBLE_CHARACTERS)
    text = visible(text)
    for trick, undo in (
        (Trick.SMALL_CAPITALS, _without_small_capitals),
        (Trick.STRAY_MARKS, _without_stray_marks),
        (Trick.LOOK_ALIKES, _without_look_alikes),
    ):
        if text != (text := undo(text)):
            tricks.add(trick)
    return text


def _without_small_capitals(text: str) -> str:
    if not _NOT_PHONETIC.occurs_in(text):
        return text
    return re.sub(_SMALL_CAPITAL_RUN, lambda run: run[0].translate(_FROM_SMALL_CAPITALS), text)


def _without_stray_marks(text: str) -> str:
    return re.sub(_AFTER_A_LETTER, _real_marks, text)


def _real_marks(found: re.Match[str]) -> str:
    """What follows a letter, less the marks that no language would put on it."""
    marks = "".join(takewhile(lambda character: category(character)[0] == "M", found[0]))
    if not marks:
        return found[0]
    real = re.findall(_REAL_MARK, marks) if len(marks) <= _MOST_REAL_MARKS else []
    return "".join(real) + found[0][len(marks) :]


def _without_look_alikes(text: str) -> str:
    if not (_OTHER_LETTER.occurs_in(text) and re.search(_MIXED_WORD, text)):
        return text
    # Whole words count, so that neither the disguised ones nor a long URL decide.
    latin, other = (
        len(re.findall(rf"(?<!\S)[{script}]{{2,}}+(?![\w:])", text[:_SAMPLE]))
        for script in (_LATIN, _OTHER)
    )
    return re.sub(_MIXED_WORD, partial(_fold_word, is_latin_text=latin >= other), text)


def _fold_word(found: re.Match[str], is_latin_text: bool) -> str:
    return found[0] if len(found[0]) > _LONGEST_WORD else _in_one_script(found[0], is_latin_text)


@lru_cache(maxsize=4096)
def _in_one_script(word: str, is_latin_text: bool) -> str:
    """The word as it is, if its letters have no twins in one script."""
    if re.fullmatch("[A-Z]++[αεικρτχηω]B?|[αεικρτχηω][A-Z]++", word):  # such as TNFα
        return word
    latin = word.translate(_TO_LATIN)
    can_be_latin = re.fullmatch(f"[{_LATIN}]++", latin)
    if can_be_latin and is_latin_text:
        return latin
    for script, from_latin in _FROM_LATIN.items():
        if re.fullmatch(script, native := word.translate(from_latin)):
            return native
    has_native_ending = re.fullmatch(f"[{_LATIN}]++[{_OTHER}]++", word)  # such as iPhoneом
    return latin if can_be_latin and not has_native_ending else word
