"""The ways of hiding something from a filter that the reader undoes. Each is kept as a feature."""

from enum import StrEnum


class Trick(StrEnum):
    HIDDEN_TEXT = "hidden-text"
    INVISIBLE_CHARACTERS = "invisible-characters"
    LOOK_ALIKES = "look-alikes"
    SMALL_CAPITALS = "small-capitals"
    STRAY_MARKS = "stray-marks"
    WRAPPED_LINK = "wrapped-link"
    ATTACHED_HTML = "attached-html"
