"""Normalising text, so that what looks the same gives the same terms."""

import re

from dgm_cli.choices import Chinese
from dgm_cli.kernels.characters import CharacterClass
from dgm_cli.unicode import composed, independent_parts, visible

_HAN = CharacterClass("[\u3400-\u9fff\U00020000-\U0003ffff]")
# The length is limited because Jieba needs 100 times a run's size, and aborts if memory runs out.
_HAN_RUN = f"{_HAN.pattern}{{2,100000}}"
_TERMINAL_CODE = r"\x1b\[[0-?]*+[ -/]*+[@-~]"  # ECMA-48's control sequence, such as a colour


def normalise(text: str) -> str:
    """Fold letter case, composition, width and the kind of apostrophe, and drop colours."""
    if "\x1b" in text:
        text = re.sub(_TERMINAL_CODE, "", text)
    if text.isascii():
        return text.lower()
    text = visible(text.replace("\xa0", " ").replace("’", "'"))
    # Most parts of an English text are ASCII, which is folded ten times as fast.
    return "".join([_folded(part) for part in independent_parts(text)])


def _folded(text: str) -> str:
    if text.isascii():
        return text.lower()
    folded = composed(text, "NFKC").casefold()
    # Folding can decompose, and leaves Turkish İ as an i with a second dot.
    return composed(folded, "NFKC").replace("i\u0307", "i")


def strip_html(text: str) -> str:
    """The text of a piece of HTML. A `<` that is never closed, as in `a<b`, stays."""
    if "<" not in text and "&" not in text:
        return text
    from dgm_cli.mime.markup import read_html

    end = text.rfind(">") + 1
    return read_html(text[:end] + text[end:].replace("<", "&lt;"), with_styles=False).text


def space_chinese(text: str, unit: Chinese) -> str:
    """Put spaces between Chinese words, or characters."""
    if text.isascii() or not _HAN.occurs_in(text):
        return text
    if unit is Chinese.CHARACTERS:
        return re.sub(_HAN_RUN, lambda run: " ".join(run[0]), text)
    return re.sub(_HAN_RUN, _space_words, text)


def _space_words(run: re.Match[str]) -> str:
    import rjieba

    return " ".join(rjieba.cut(run[0]))
