"""fastText's lines: words, of which those that start with `__label__` are the labels."""

import re
from collections import Counter
from collections.abc import Sequence

PREFIX = "__label__"

_LABEL = re.compile(r"__label__(?<!\S__label__)(\S+)")
_SEPARATOR = "[,;，]"  # which a file that was made from CSV has where the space belongs
_BEFORE_LABEL = re.compile(f"{_SEPARATOR}(?=__label__)")
_AFTER_LABEL = re.compile(rf"(__label__(?<!\S__label__)[^\s,;，]++){_SEPARATOR}")
_FEWEST_TO_JUDGE = 20  # lines
_NEARLY_ALL = 0.9
_LONE_SHARE = 0.02  # of lines, whose first word starts no other line of their class


def has_label(line: str) -> bool:
    """Whether the line starts or ends with a label."""
    if PREFIX not in line:
        return False
    words = spaced(line).split()
    return words[0].startswith(PREFIX) or words[-1].startswith(PREFIX)


def text_and_labels(line: str) -> tuple[str, list[str]]:
    parts = _LABEL.split(line)
    return "".join(parts[::2]).strip(), parts[1::2]


def spaced(line: str, *, after_labels: bool = False) -> str:
    """The line with a space for a separator before a label, and perhaps for one after it."""
    if line.rfind(PREFIX) > 0:  # which spares most lines the slower search
        line = _BEFORE_LABEL.sub(" ", line)
    return _AFTER_LABEL.sub(r"\1 ", line) if after_labels else line


def has_glued_text(lines: Sequence[str]) -> bool:
    """Whether the text follows a separator, as in `__label__sport,Rovers win`.

    First words are not labels elsewhere, as in `__label__sport,money`, and they vary more than the
    ends of labels such as `__label__Paris,France` do.
    """
    labels = Counter(_last_labels(lines))
    parts = [re.split(_SEPARATOR, label, maxsplit=1) for label in labels.elements()]
    heads = {pair[0] for pair in parts}
    tails = Counter(pair[1] for pair in parts if len(pair) == 2)
    lone = sum(count == 1 for count in labels.values())
    varies = lone == len(parts) or (len(labels) > len(heads) and lone > _LONE_SHARE * len(parts))
    return (
        tails.total() > _NEARLY_ALL * len(parts)
        and 2 * sum(tails[head] for head in heads) < tails.total()
        and (tails.keys() == {""} or varies)
    )


def doubt_about_labels(lines: Sequence[str]) -> str | None:
    """A warning, if nearly every line would be a class of its own, or has a separator in it."""
    labels = _last_labels(lines)
    if len(labels) < _FEWEST_TO_JUDGE:
        return None
    if len(set(labels)) > _NEARLY_ALL * len(labels):
        fault = f"has {len(set(labels)):,} different labels in its first {len(labels):,} lines"
    elif all(re.search(_SEPARATOR, label) for label in labels):
        fault = "has a comma or a semicolon in every label"
    else:
        return None
    return (
        f"{fault}, such as {labels[0][:40]!r}. "
        "If the text runs on from the label, put a space between them."
    )


def _last_labels(lines: Sequence[str]) -> list[str]:
    return [labels[-1] for line in lines if (labels := _LABEL.findall(spaced(line)))]
