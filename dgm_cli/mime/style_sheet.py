"""What a page's `<style>` elements do to the visibility of its text.

Only a rule that is sure to apply may hide text. Any rule that might apply may show it.
"""

import re
from dataclasses import dataclass, field

from dgm_cli.mime.styles import (
    PLAIN,
    UNKNOWN,
    Style,
    declared_style,
    element_style,
    without_css_comments,
)

_STYLE_ELEMENT = re.compile(r"<(?i:style)([^>]*+)>?((?:[^<]++|<(?!/(?i:style)))*+)")
_SIMPLE_SELECTOR = r"[.#][\w-]++"
_LONGEST_SHEET = 200_000  # characters
# Without a doctype a table takes neither its font size nor its colour from around it.
_OWN_FONT = Style(is_tiny=False, colour=UNKNOWN)
_BROWSER_STYLES = {
    "a": Style(colour=UNKNOWN),
    **dict.fromkeys(("table", "button", "select", "textarea"), _OWN_FONT),
}


@dataclass(slots=True)
class StyleSheet:
    """Styles by selector: a tag's name, `.class`, `#id` or `*`."""

    hiding: dict[str, Style] = field(default_factory=dict)
    showing: dict[str, Style] = field(default_factory=dict)

    def style_of(self, name: str, attributes: str) -> Style:
        style, selectors = element_style(attributes)
        for selector in selectors:
            if selector in self.hiding:
                style = style.over(self.hiding[selector])
        for selector in (*selectors, name, "*"):
            if selector in self.showing:
                # A rule for a class or an id may be there to undo the tag's own style on a phone.
                showing = self.showing[selector]
                style = showing.over(style) if selector[0] in ".#" else style.over(showing)
        return style.over(_BROWSER_STYLES[name]) if name in _BROWSER_STYLES else style

    def add_rule(self, selectors: str, declarations: str, is_conditional: bool) -> None:
        style = declared_style(declarations)
        showing = style.harmless()
        for selector in map(str.strip, selectors.split(",")):
            if style.hides_text and not is_conditional and re.fullmatch(_SIMPLE_SELECTOR, selector):
                self.hiding[selector] = style
            elif showing != PLAIN:
                subject = _subject(selector)
                self.showing[subject] = showing.over(self.showing.get(subject, PLAIN))


def style_elements(markup: str) -> list[tuple[str, bool]]:
    """The CSS of each in lower case, and whether it is only for some screens or programs."""
    elements, room = [], _LONGEST_SHEET
    for found in _STYLE_ELEMENT.finditer(markup):
        is_for_outlook = "[if" in markup[max(0, found.start() - 60) : found.start()]
        css = found[2][:room].lower()
        elements.append((css, is_for_outlook or "media" in found[1].lower()))
        if not (room := max(0, room - len(css) - 1)):
            break
    return elements


def read_style_sheet(elements: list[tuple[str, bool]]) -> StyleSheet:
    sheet = StyleSheet()
    for css, is_conditional in elements:
        css = without_css_comments(css).replace("<!--", " ")
        preludes: list[str] = []  # of the blocks that are open
        for text, brace in re.findall(r"([^{}]*+)([{}]|\Z)", css):
            if brace == "{":
                preludes.append(text.rpartition(";")[2])
            elif brace and preludes:
                selectors = preludes.pop()
                sheet.add_rule(selectors, text, is_conditional or bool(preludes))
    return sheet


def _subject(selector: str) -> str:
    """A simple selector that matches at least the elements that this one does."""
    last = re.split(r"[\s>+~]", selector)[-1]
    if by_class := re.search(r"""\[class\W?=["']?([\w-]++)""", last):
        return "." + by_class[1]
    found = re.search(_SIMPLE_SELECTOR, last) or re.match(r"\w++", last)
    return found[0] if found else "*"
