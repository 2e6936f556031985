"""Cutting HTML at its tags and collapsing its white space, in time linear in its length.

Every pattern that opens a construct also accepts the end of the text as its close, so nothing is
scanned twice.
"""

import re

from dgm_cli.kernels import compiled_twin

_MARKUP = r"""(?asx)<(?:
    (?=(?i:script|style)[\s/>])(?i:script.*?(?:</script|\Z)|style.*?(?:</style|\Z))[^>]*+
  | (?i:title>[^<]*+</title)
  | (/?[A-Za-z][^\s/>]*+) ((?:[^>=]++|=\s*+(?:"[^"]*+"|'[^']*+')?)*+)
  | !--(?:-?(?=>)|.*?(?:--!?(?=>)|\Z))
  | [!?/][^>]*+
)>?"""


@compiled_twin
def split_tags(markup: str) -> tuple[list[str], list[str], list[str]]:
    """The texts around the tags, and each tag's name, in lower case, and attributes.

    A comment, a declaration, or a whole script, style or title is a tag without name or attributes.
    """
    pieces = re.split(_MARKUP, markup)
    names = [(name or "").lower() for name in pieces[1::3]]
    return pieces[::3], names, [attributes or "" for attributes in pieces[2::3]]


@compiled_twin
def collapse_spaces(spaced: str) -> str:
    """One space between words, none around a line, and no empty line."""
    lines = (" ".join(line.split()) for line in spaced.split("\n"))
    return "\n".join(filter(None, lines))
