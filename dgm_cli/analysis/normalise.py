"""Normalising text, so that what looks the same gives the same terms."""

import re

from dgm_cli.choices import Chinese
from dgm_cli.unicode import composed, is_latin1, visible

# The length is limited because Jieba needs 100 times a run's size, and aborts if memory runs out.
_HAN_RUN = "[\u3400-\u9fff\U00020000-\U0003ffff]{2,100000}"
_TERMINAL_CODE = r"\x1b\[[0-?]*+[ -/]*+[@-~]"  # ECMA-48's control sequence, such as a colour


def normalise(text: str) -> str:
    """Fold letter case, composition, width and the kind of apostrophe, and drop colours."""
    if "\x1b" in text:
        text = re.sub(_TERMINAL_CODE, "", text)
    if text.isascii():
        return text.lower()
    text = text.replace("\xa0", " ").replace("’", "'")
    if text.isascii():  # most English is ASCII once those two are replaced
        return text.lower()
    folded = composed(visible(text), "NFKC").casefold()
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
    if is_latin1(text):
        return text
    if unit is Chinese.CHARACTERS:
        return re.sub(_HAN_RUN, lambda run: " ".join(run[0]), text)
    return re.sub(_HAN_RUN, _space_words, text)


def _space_words(run: re.Match[str]) -> str:
    import rjieba

    return " ".join(rjieba.cut(run[0]))
