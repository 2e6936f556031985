"""What a person sees of an HTML part. No tree is built, so the time is linear in its length."""

import re
from typing import NamedTuple

from dgm_cli.kernels.tags import collapse_spaces, split_tags
from dgm_cli.mime.hidden import hidden_pieces
from dgm_cli.mime.links import Link, links_in

_BLOCKS = (
    "address article aside blockquote body br button caption center dd details div dl dt fieldset"
    " figcaption figure footer form h1 h2 h3 h4 h5 h6 header hr html legend li main nav ol option"
    " p pre section select summary table textarea title tr ul"
)
_GAPS = {
    slash + name: gap
    for names, gap in ((_BLOCKS, "\n"), ("td th img input", " "))
    for name in names.split()
    for slash in ("", "/")
}
_LINKING = frozenset({"a", "area", "base", "form", "frame", "iframe", "img"})
_META_CHARSET = re.compile(rb"""(?i)<meta\s[^<>]{0,200}?charset\s*+=[\s"']*+([\w-]++)""")
_META_WINDOW = 4096
_MOST_ANCHORS, _MOST_TAGS_IN_ANCHOR = 100, 12


class Anchor(NamedTuple):
    text: str
    attributes: str


class Page(NamedTuple):
    text: str
    links: list[Link]  # and images
    tags: list[str]  # each name once, in lower case
    anchors: list[Anchor]  # those whose text has a dot, and so may name a site
    has_hidden_text: bool


def read_html(markup: str, with_styles: bool = True) -> Page:
    """Without styles, hidden text is read too."""
    texts, names, attributes = split_tags(markup.replace("\n", " "))
    pieces = [texts[0]]  # each text, and between two of them the gap that the tag makes
    linking = []
    distinct: dict[str, None] = {}
    for number, name in enumerate(names):
        pieces.append(_GAPS.get(name, ""))
        pieces.append(texts[number + 1])
        if name in _LINKING:
            linking.append(attributes[number])
        distinct[name] = None

    hidden = []
    for piece in hidden_pieces(markup, names, attributes) if with_styles else ():
        hidden.append(pieces[piece])
        pieces[piece] = ""
    return Page(
        collapse_spaces(_unescape("".join(pieces))),
        links_in(_unescape(" ".join(linking))),
        [name for name in distinct if name and name[0] != "/"],
        _dotted_anchors(pieces, names, attributes),
        any(map(str.isalnum, _unescape("".join(hidden)))),  # spacers hide only blanks
    )


def declared_charset(markup: bytes) -> str:
    found = _META_CHARSET.search(markup, 0, _META_WINDOW)
    return found[1].decode() if found else ""


def _dotted_anchors(pieces: list[str], names: list[str], attributes: list[str]) -> list[Anchor]:
    anchors, seen = [], 0
    for start, name in enumerate(names, 1):
        if name != "a":
            continue
        inside = names[start : start + _MOST_TAGS_IN_ANCHOR]
        end = start + (inside.index("/a") if "/a" in inside else 0)
        text = "".join(pieces[2 * start : 2 * end + 1])
        if "." in text:
            anchors.append(Anchor(_unescape(text), _unescape(attributes[start - 1])))
        seen += 1
        if seen == _MOST_ANCHORS:
            break
    return anchors


def _unescape(text: str) -> str:
    if "&" in text:
        text = text.replace("&nbsp;", " ")
    if "&" not in text:
        return text
    import html  # its table of entities is slow to load

    if "&#" in text:  # `int` refuses thousands of digits
        text = re.sub(r"&#(?=[0-9]{9})0*([0-9]{1,8})[0-9]*+", r"&#\1", text)
    return html.unescape(text)
