"""The little of CSS that says whether an element's text can be seen."""

import re
from functools import lru_cache
from typing import NamedTuple

WHITE, TRANSPARENT, UNKNOWN = "ffffff", "transparent", "unknown"

_ATTRIBUTE = r"""([^\s=/"']++)(?:\s*+=\s*+(?:"([^"]*+)|'([^']*+)|(\S*+)))?"""
_COMMENT = r"(?s)/\*.*?(?:\*/|\Z)"
_LENGTH = r"([+-]?(?:\d{1,9}(?:\.\d*+)?|\.\d++))([a-z%]*+)"
_PIXELS = {"": 1, "px": 1, "pt": 4 / 3}
_LARGE_UNIT = 16  # pixels, taken for any other unit
_RELATIVE = {"em": 1.0, "ex": 0.5, "ch": 0.5, "%": 0.01}
_INHERITING = ("", "inherit", "unset", "larger", "smaller", "currentcolor")
_NAMED_COLOURS = {"white": WHITE, "black": "000000", "transparent": TRANSPARENT}
_OFFSETS = ("left", "top", "margin-left", "margin-top", "text-indent")
_ROOM = ("min-height", "min-width", "padding", "padding-top", "padding-bottom")
_FAR = 999  # pixels
_LONGEST_ATTRIBUTES = 4_000
# Found in all CSS that hides text, or that may do so by its colour.
HIDING_CSS = (
    r"display|hidden|collapse|opacity|transparent|clip|scale|-\d\d"
    r"|font(?:-size)?+\s*+:[^;]{0,30}?(?<![\d.])(?:0|1(?!\d|[\d.]*+r?em)|\.|\d{1,2}%)"
)
_HIDING_ATTRIBUTES = HIDING_CSS + r"|white|fff|255|rgba|background|&#|/\*"


class Style(NamedTuple):
    """What an element sets. None is inherited, and only `is_gone` cannot be undone inside it."""

    is_gone: bool | None = None
    is_invisible: bool | None = None
    is_tiny: bool | None = None
    colour: str | None = None
    background: str | None = None

    def over(self, other: "Style") -> "Style":
        pairs = zip(self, other, strict=True)
        return Style._make([theirs if ours is None else ours for ours, theirs in pairs])

    def harmless(self) -> "Style":
        """What this style does to show text, without what it does to hide any."""
        return Style(
            None if self.is_gone else self.is_gone,
            None if self.is_invisible else self.is_invisible,
            None if self.is_tiny else self.is_tiny,
            self.colour and UNKNOWN,
            self.background and UNKNOWN,
        )

    @property
    def hides_text(self) -> bool:
        is_blended = self.colour not in (None, UNKNOWN) and self.colour == self.background
        is_clear = self.colour == TRANSPARENT
        return bool(self.is_gone or self.is_invisible or self.is_tiny or is_blended or is_clear)


PLAIN = Style()


def may_hide(attributes: str) -> bool:
    """False for most tags that hide no text, in far less time than `element_style` takes."""
    lowered = attributes[:_LONGEST_ATTRIBUTES].lower()
    if "hidden" in lowered:
        return True
    if "style" in lowered:
        return bool(re.search(_HIDING_ATTRIBUTES, lowered))
    return ("fff" in lowered or "white" in lowered) and (" color" in lowered or "text" in lowered)


def element_style(attributes: str) -> tuple[Style, tuple[str, ...]]:
    """What a tag's own attributes set, and the selectors `.class` and `#id` that match it."""
    return _element_style(attributes[:_LONGEST_ATTRIBUTES])


@lru_cache(maxsize=4096)
def _element_style(attributes: str) -> tuple[Style, tuple[str, ...]]:
    found = re.findall(_ATTRIBUTE, attributes.lower())
    values = {name: double or single or bare for name, double, single, bare in reversed(found)}
    style = Style(
        is_gone="hidden" in values or None,
        is_tiny=False if "size" in values else None,
        colour=_colour(values.get("color") or values.get("text", "")),
        background=UNKNOWN if values.get("background") else _background(values.get("bgcolor", "")),
    )
    if declarations := values.get("style"):
        if "&" in declarations:
            import html

            declarations = html.unescape(declarations)
        style = declared_style(declarations).over(style)
    selectors = ["." + name for name in values.get("class", "").split()]
    return style, (*selectors, *("#" + name for name in values.get("id", "").split()))


def without_css_comments(css: str) -> str:
    return re.sub(_COMMENT, "", css) if "/*" in css else css


def declared_style(declarations: str) -> Style:
    """Of declarations in lower case, such as `display: none; color: red`."""
    values: dict[str, str] = {}
    pairs = [each.partition(":") for each in without_css_comments(declarations).split(";")]
    for name, _, value in sorted(pairs, key=lambda pair: "!" in pair[2]):  # `!important` wins
        name = name.strip()
        values["font-size" if name == "font" else name] = value.partition("!")[0].strip()
    # Gradient text is transparent over its own background, and a placed box may lie over anything.
    is_painted = "background-clip" in declarations or "text-shadow" in values
    is_placed = values.get("position") in ("absolute", "fixed")
    has_backdrop = is_placed or "background-image" in values or "box-shadow" in values
    background = values.get("background-color") or values.get("background", "")
    visibility = values.get("visibility", "")
    return Style(
        _is_gone(values),
        None if visibility in _INHERITING else visibility in ("hidden", "collapse"),
        _is_tiny(values.get("font-size", "")),
        UNKNOWN if is_painted else _colour(values.get("color", "")),
        UNKNOWN if has_backdrop or "url(" in declarations else _background(background),
    )


def _is_gone(values: dict[str, str]) -> bool | None:
    """False if the declarations would bring back a box that others took away."""
    clipped = [
        side
        for axis, sides in (("x", ("width", "max-width")), ("y", ("height", "max-height")))
        if values.get(f"overflow-{axis}", values.get("overflow")) in ("hidden", "clip")
        for side in sides
    ]
    has_room = any(re.search("[1-9]", values.get(name, "")) for name in _ROOM) if clipped else False
    is_placed = values.get("position") in ("absolute", "fixed", "relative")
    offsets = _OFFSETS if is_placed else _OFFSETS[2:]
    if (
        values.get("display") == "none"
        or ("animation" not in values and _is_at_most(values.get("opacity"), 0.05))
        or (not has_room and any(_is_at_most(values.get(side), 1) for side in clipped))
        or any(_is_at_most(values.get(offset), -_FAR) for offset in offsets)
        or re.fullmatch(r"scale[xy]?\(0\)", values.get("transform", ""))
        or re.fullmatch(r"rect\((?:[01](?:px)?[ ,]*+){4}\)", values.get("clip", ""))
    ):
        return True
    return False if values.keys() & {"display", "opacity", "max-height"} else None


def _is_at_most(value: str | None, pixels: float) -> bool:
    length = value and re.fullmatch(_LENGTH, value)
    return bool(length and float(length[1]) * _PIXELS.get(length[2], _LARGE_UNIT) <= pixels)


def _is_tiny(font: str) -> bool | None:
    """Of a `font-size`, or of a `font`, whose size is its last length before any line height."""
    if font in _INHERITING:
        return None
    lengths = [re.fullmatch(_LENGTH, word) for word in font.partition("/")[0].split()]
    size = next(filter(None, reversed(lengths)), None)
    if not size or float(size[1]) < 0:
        return False
    if size[2] in _RELATIVE:
        return float(size[1]) * _RELATIVE[size[2]] <= 0.1 or None
    return float(size[1]) * _PIXELS.get(size[2], _LARGE_UNIT) < 2


def _background(value: str) -> str | None:
    colour = None if value == "none" else _colour(value)
    return None if colour == TRANSPARENT else colour


def _colour(value: str) -> str | None:
    """Six hexadecimal digits, where the colour is written in one of the usual ways."""
    if (value := value.strip()) in _INHERITING:
        return None
    if digits := re.fullmatch(r"#?([0-9a-f]{6})|#([0-9a-f]{3})", value):
        return digits[1] or "".join(digit * 2 for digit in digits[2])
    if rgb := re.fullmatch(r"rgba?\(\s*+" + r"(\d{1,3}+)[\s,/]*+" * 3 + r"([\d.]*+)\s*+\)", value):
        if rgb[4] in ("", "1"):
            return "".join(f"{int(part):02x}" for part in rgb.groups()[:3])
        return UNKNOWN if rgb[4].strip("0.") else TRANSPARENT
    return _NAMED_COLOURS.get(value, UNKNOWN)
