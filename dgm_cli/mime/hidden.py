"""Which pieces of an HTML part are styled out of sight.

It is better to read too much than too little. So an element that is not closed by its own end tag
hides nothing, while what it does to show text still counts.
"""

import re
from collections.abc import Iterator
from itertools import compress, count

from dgm_cli.kernels.nesting import NO_TAG, nest_tags
from dgm_cli.mime.style_sheet import StyleSheet, read_style_sheet, style_elements
from dgm_cli.mime.styles import HIDING_CSS, PLAIN, UNKNOWN, WHITE, Style, element_style, may_hide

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
    distinct = set(attributes)
    suspects = {each for each in filter(may_hide, distinct) if _is_suspect(element_style(each)[0])}
    css = style_elements(markup) if "" in names else []
    if not suspects and not any(re.search(HIDING_CSS, text) for text, _ in css):
        return
    sheet = read_style_sheet(css)
    if sheet.hiding:
        suspects |= {each for each in distinct if sheet.hiding.keys() & element_style(each)[1]}
    if not suspects:
        return
    page, walked_to = _StyledPage(names, attributes, sheet), NO_TAG
    for start in compress(count(), map(suspects.__contains__, attributes)):
        if start > walked_to and page.hides(start):
            yield from page.hidden_within(start)
            walked_to = page.ends[start]


def _is_suspect(style: Style) -> bool:
    return style.hides_text or style.colour == WHITE


class _StyledPage:
    """Works out styles only around the suspect tags, since most of a page has none."""

    def __init__(self, names: list[str], attributes: list[str], sheet: StyleSheet) -> None:
        self._names, self._attributes, self._sheet = names, attributes, sheet
        self._parents, self.ends = nest_tags(names, _VOID, _ENDED_BY)
        is_painted = "link" in names or any(
            sheet.showing.get(name, PLAIN).background for name in ("html", "body")
        )
        self._backgrounds = {NO_TAG: UNKNOWN if is_painted else WHITE}

    def hides(self, start: int) -> bool:
        # Webmail puts a mail inside its own page, and may drop the styles of these two.
        if self.ends[start] == NO_TAG or self._names[start] in ("html", "body"):
            return False
        return self._own_style(start).over(Style(background=self._background(start))).hides_text

    def hidden_within(self, start: int) -> Iterator[int]:
        style = Style(background=self._background(start))
        around: dict[int, Style] = {}  # the style to go back to at each end tag
        for number in range(start, self.ends[start] + 1):
            was_gone, name = style.is_gone, self._names[number]
            if number in around:
                style = around.pop(number)
            elif not (was_gone or name in _VOID or name[0] == "/"):
                own = self._own_style(number)
                if self.ends[number] == NO_TAG:
                    style = own.harmless().over(style)
                elif own != PLAIN:
                    around[self.ends[number]], style = style, own.over(style)
            if style.is_gone or was_gone:  # such a tag does not even part two words
                yield 2 * number + 1
            if style.hides_text:
                yield 2 * number + 2

    def _own_style(self, number: int) -> Style:
        return self._sheet.style_of(self._names[number], self._attributes[number])

    def _background(self, number: int) -> str:
        """That of the element, or of the nearest one around it that has any."""
        passed = []
        while not (found := self._backgrounds.get(number) or self._own_style(number).background):
            passed.append(number)
            number = self._parents[number]
        self._backgrounds.update(dict.fromkeys(passed, found))
        return found
