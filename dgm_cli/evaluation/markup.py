"""Building HTML in which text is escaped unless it is known to be markup."""

import html
import re

from dgm_cli.spelling import UNSAFE_TO_SHOW

_UNSAFE = rf"[{UNSAFE_TO_SHOW}\ud800-\udfff]"  # UTF-8 cannot hold a lone surrogate


class Markup(str):
    """HTML of our own making."""


def tag(element: str, *children: str, **attributes: str) -> Markup:
    """`element` may name classes too, as in `td.number`."""
    name, *classes = element.split(".")
    named = {"class": " ".join(classes)} | attributes
    opening = "".join(f' {key}="{_escaped(value)}"' for key, value in named.items() if value)
    content = "".join(c if isinstance(c, Markup) else _escaped(c) for c in children)
    return Markup(f"<{name}{opening}>{content}</{name}>")


def _escaped(text: str) -> str:
    return html.escape(re.sub(_UNSAFE, lambda match: ascii(match[0])[1:-1], text))
