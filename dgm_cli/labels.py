"""Labels that differ only in letter case, width or padding are one label."""

import unicodedata
from collections.abc import Iterable, Sequence

from dgm_cli.errors import UsageError

MAX_LABELS = 10_000
SPAM, HAM, UNSURE = "spam", "ham", "unsure"  # the verdicts of a spam model
NO_LABELS = "[]"  # the label set of a document to which no label applies
_MAX_LISTED = 12


def label_key(label: str) -> str:
    return unicodedata.normalize("NFKC", label).strip().casefold()


def label_set(labels: Iterable[str]) -> str:
    """A document's labels as one string, a label on each line, which goes wherever a label does."""
    return "\n".join(dict.fromkeys(labels)) or NO_LABELS


def labels_in(label_set: str) -> list[str]:
    return [] if label_set == NO_LABELS else label_set.split("\n")


def joined(label_set: str) -> str:
    """A label set as output shows it."""
    return label_set.replace("\n", ",")


def match_label(label: str, labels: Sequence[str]) -> str | None:
    """The member of `labels` that is the same label, or None."""
    key = label_key(label)
    return next((known for known in labels if label_key(known) == key), None)


def find_label(label: str, labels: Sequence[str], owner: str) -> str:
    """Like `match_label`, but raises if there is none. The message names the `owner`."""
    found = match_label(label, labels)
    if found is None:
        choices = f"Choose from: {listed(labels)}." if labels else "It has no labels at all."
        raise UsageError(f"{owner} has no label {label!r}. {choices}")
    return found


def listed(names: Sequence[str]) -> str:
    """The names for a message, cut short if there are many."""
    rest = len(names) - _MAX_LISTED
    return ", ".join(names[:_MAX_LISTED]) + (f" and {rest:,} more" if rest > 0 else "")
