"""Which pieces of an HTML part are styled out of sight.

It is better to read too much than too little. So an element that is not closed by its own end tag
hides nothing, while what it does to show text still counts.
"""

import re
from collections.abc import Iterator

from dgm_cli.mime.style_sheet import StyleSheet, read_style_sheet
from dgm_cli.mime.styles import PLAIN, UNKNOWN, WHITE, Style, element_style

_MAY_STYLE = re.compile(r"(?i)style|color|hidden|text")
_VOID = frozenset({"area", "base", "br", "col", "hr", "img", "input", "link", "meta", "wbr", ""})
_BLOCKS = ("p", "div", "table", "ul", "ol", "blockquote", "center", "h1", "h2", "h3", "h4", "hr")
# The open elements that a start tag ends.
_ENDED_BY = {
    **dict.fromkeys(_BLOCKS, ("p",)),
    **dict.fromkeys(("td", "th"), ("td", "th")),
    "tr": ("td", "th", "tr"),
    "li": ("li",),
    "a": ("a",),
}


def hidden_pieces(markup: str, names: list[str], attributes: list[str]) -> Iterator[int]:
    """The numbers of the pieces out of sight, where tag n is piece 2n + 1, between two texts."""
    sheet = read_style_sheet(markup) if "" in names else StyleSheet()
    if not (sheet.hiding or _may_hide(attributes)):
        return
    ends = _end_tags(names)
    is_painted = any(sheet.showing.get(name, PLAIN).background for name in ("html", "body"))
    style = Style(background=UNKNOWN if is_painted or "link" in names else WHITE)
    around: dict[int, Style] = {}  # the style to go back to at each end tag
    is_hidden = False
    for number, name in enumerate(names):
        before = style
        if number in around:
            style = around.pop(number)
        elif name in _VOID or name[0] == "/":
            pass
        elif not style.is_gone and (own := sheet.style_of(name, attributes[number])) != PLAIN:
            if number in ends:
                around[ends[number]] = style
            style = (own if number in ends else own.harmless()).over(style)
        if style is not before:
            is_hidden = style.hides_text
        if style.is_gone or before.is_gone:  # such a tag does not even part two words
            yield 2 * number + 1
        if is_hidden:
            yield 2 * number + 2


def _may_hide(attributes: list[str]) -> bool:
    """Whether any tag hides text, or gives it a colour that some background has."""
    styles = {element_style(each)[0] for each in filter(_MAY_STYLE.search, set(attributes))}
    backgrounds = {WHITE, *(style.background for style in styles)} - {None, UNKNOWN}
    return any(style.hides_text or style.colour in backgrounds for style in styles)


def _end_tags(names: list[str]) -> dict[int, int]:
    """The number of the end tag of each start tag that has one."""
    ends: dict[int, int] = {}
    unclosed: list[int] = []
    by_name: dict[str, list[int]] = {name: [-1] for name in (*set(names), "table")}  # of those
    for number, name in enumerate(names):
        while unclosed and names[unclosed[-1]] in _ENDED_BY.get(name, ()):
            by_name[names[unclosed.pop()]].pop()
        if name in _VOID:
            continue
        if name[0] != "/":
            unclosed.append(number)
            by_name[name].append(number)
            continue
        start = by_name.get(name[1:], [-1])[-1]
        if start >= 0 and start >= by_name["table"][-1]:  # inside a table, nothing outside it ends
            while unclosed and unclosed[-1] >= start:
                by_name[names[unclosed.pop()]].pop()
            ends[start] = number
    return ends
