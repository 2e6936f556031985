"""What a person sees of an HTML part. No tree is built, so the time is linear in its length."""

import re
from itertools import compress, repeat
from typing import NamedTuple

from dgm_cli.kernels.tags import collapse_spaces, split_tags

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
_HOST = re.compile(r"""//(?<=[:"'=]//)(?:[^\s/?#@<>"']{0,200}+@)?([\w%-]++(?:\.[\w%-]++)*+)""")
_META_CHARSET = re.compile(rb"""(?i)<meta\s[^<>]{0,200}?charset\s*+=[\s"']*+([\w-]++)""")
_META_WINDOW = 4096
_HIDING = (
    r"(?i)[\s;\"'=](?:display\s*+:\s*+none|visibility\s*+:\s*+hidden)|\shidden(?:=\S*+)?\s*+\Z"
)


class Page(NamedTuple):
    text: str
    hosts: list[str]  # of links and images
    tags: list[str]  # each name once, in lower case


def read_html(markup: str) -> Page:
    texts, names, attributes = split_tags(markup.replace("\n", " "))
    links = " ".join(compress(attributes, map(_LINKING.__contains__, names)))
    tags = [name for name in dict.fromkeys(names) if name and name[0] != "/"]

    pieces = [""] * (len(texts) + len(names))
    pieces[::2], pieces[1::2] = texts, map(_GAPS.get, names, repeat(""))
    if _may_hide("".join(attributes).lower()):
        for opening, closing in _hidden_elements(names, attributes):
            pieces[2 * opening + 1 : 2 * closing + 2] = repeat("", 2 * (closing - opening) + 1)
    return Page(collapse_spaces(_unescape("".join(pieces))), link_hosts(_unescape(links)), tags)


def link_hosts(text: str) -> list[str]:
    """The hosts of the URLs in plain text, without any `user@` put there to mislead."""
    return _HOST.findall(text) if "//" in text else []


def declared_charset(markup: bytes) -> str:
    found = _META_CHARSET.search(markup, 0, _META_WINDOW)
    return found[1].decode() if found else ""


def _may_hide(attributes: str) -> bool:
    """Most mentions of `hidden` are form fields, and most of `display` are not `none`."""
    attributes = attributes.replace('type="hidden"', "").replace("type=hidden", "")
    return "hidden" in attributes or ("display" in attributes and "none" in attributes)


def _hidden_elements(names: list[str], attributes: list[str]) -> list[tuple[int, int]]:
    """The numbers of the tags that open and close each outermost element styled out of sight.

    One that is never closed hides nothing: it is better to read too much than too little.
    """
    hiding = re.compile(_HIDING)
    unclosed: dict[str, list[int]] = {}
    spans: list[tuple[int, int]] = []
    for number, name in enumerate(names):
        if name and name[0] != "/":
            unclosed.setdefault(name, []).append(number)
        elif name and (openings := unclosed.get(name[1:])):
            opening = openings.pop()
            if hiding.search(attributes[opening]):
                while spans and spans[-1][1] > opening:
                    opening = min(opening, spans.pop()[0])
                spans.append((opening, number))
    return spans


def _unescape(text: str) -> str:
    text = text.replace("&nbsp;", " ")
    if "&" not in text:
        return text
    import html  # its table of entities is slow to load

    if "&#" in text:  # `int` refuses thousands of digits
        text = re.sub(r"&#(?=[0-9]{9})0*([0-9]{1,8})[0-9]*+", r"&#\1", text)
    return html.unescape(text)
