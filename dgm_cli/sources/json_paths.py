"""Reaching into a JSON record, through its lists too, by a path such as `messages.content`."""

import re
from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import Any

from dgm_cli.labels import NO_LABELS, label_set
from dgm_cli.sources.names import column_name, valid_text

_DEEPEST = 12
_INDEX = re.compile(r"-?[0-9]{1,9}")
_MESSAGE_KEYS = ("content", "text", "value")  # where a turn of a chat, or a part of one, has words


def reach(record: Any, path: str) -> list[Any]:
    """The values at the path. At a list it takes every item, or the one that an index names."""
    return list(_reach(record, _steps(path), 0))


def text_at(record: Any, path: str) -> str:
    return valid_text("\n".join(_words(reach(record, path), 0)))


def labels_at(record: Any, path: str) -> str:
    """A label set. Only an empty list at the very end of the path says that no label applies."""
    found = [labels for value in reach(record, path) if (labels := _labels(value)) is not None]
    if names := [label for labels in found for label in labels if label.strip()]:
        return valid_text(label_set(names))
    return NO_LABELS if [] in found else ""


def paths_in(records: Iterable[Any]) -> list[str]:
    """The paths that lead to plain values, in the order that they are met."""
    return list(dict.fromkeys(path for record in records for path in _paths(record, "", 0)))


def plain_words(values: Iterable[Any]) -> list[str]:
    """The strings, numbers and truth values among these."""
    words = (str(value).lower() if isinstance(value, bool) else value for value in values)
    return [word for word in words if isinstance(word, str)]


@lru_cache(maxsize=10_000)
def _steps(path: str) -> tuple[str, ...]:
    """`a.b`, `a[].b` and `a[*].b` are the same path, and so are `a[0].b` and `a.0.b`."""
    return tuple(step for step in re.split(r"[.\[\]]", column_name(path)) if step not in ("", "*"))


def _reach(value: Any, steps: tuple[str, ...], depth: int) -> Iterator[Any]:
    if not steps:
        yield value
    elif depth == _DEEPEST:
        return
    elif isinstance(value, dict):
        for key, item in value.items():
            own = _steps(key)  # a key may hold dots itself
            if own and own == steps[: len(own)]:
                yield from _reach(item, steps[len(own) :], depth + 1)
    elif isinstance(value, list):
        if _INDEX.fullmatch(steps[0]):
            index, standing = int(steps[0]), [item for item in value if not _is_withdrawn(item)]
            chosen, steps = standing[index : index + 1 or None], steps[1:]
        else:
            chosen = _counting(value)
        for item in chosen:
            yield from _reach(item, steps, depth + 1)


def _counting(items: list[Any]) -> list[Any]:
    """Among annotations, one that a reviewer marked as the ground truth overrules the others."""
    standing = [item for item in items if not _is_withdrawn(item)]
    reviewed = [i for i in standing if isinstance(i, dict) and i.get("ground_truth") is True]
    return reviewed or standing


def _is_withdrawn(item: Any) -> bool:
    """An annotation that was cancelled in Label Studio, or never submitted in Argilla."""
    return isinstance(item, dict) and (
        item.get("was_cancelled") is True
        or ("user_id" in item and item.get("status") in ("discarded", "draft"))
    )


def _words(values: list[Any], depth: int) -> Iterator[str]:
    for value in values if depth < _DEEPEST else ():
        if isinstance(value, dict):
            yield from _words([value[key] for key in _MESSAGE_KEYS if key in value][:1], depth + 1)
        elif isinstance(value, list):
            yield from _words(value, depth + 1)
        else:
            yield from plain_words([value])


def _labels(value: Any) -> list[str] | None:
    """None if the value says nothing about labels."""
    if isinstance(value, dict):
        if isinstance(value.get("choices"), list):
            return _labels(value["choices"])
        scores = plain_words(value.values())  # as in spaCy's {"sport": 1.0, "money": 0.0}
        if not value or len(scores) < len(value) or not all(map(_is_yes_or_no, scores)):
            return None
        return [key for key, word in zip(value, scores, strict=True) if word[0] in "1t"]
    if not isinstance(value, list):
        return plain_words([value]) or None
    names = (_taxon(item) if isinstance(item, list) else item for item in value)
    return plain_words(names) or (None if value else [])


def _taxon(levels: list[Any]) -> str | None:
    """A taxonomy's label is the list of its levels. `[0, 5, "name"]` is a span, and no label."""
    words = plain_words(levels)
    return None if any(map(str.isdecimal, words)) else "/".join(words)


def _is_yes_or_no(word: str) -> bool:
    return word in ("true", "false", "0", "1", "0.0", "1.0")


def _paths(value: Any, path: str, depth: int) -> Iterator[str]:
    if depth == _DEEPEST:
        return
    if isinstance(value, dict):
        for key, item in value.items():
            yield from _paths(item, f"{path}.{key[:100]}" if path else key, depth + 1)
    elif isinstance(value, list):
        for item in _counting(value):
            yield from _paths(item, path, depth + 1)
    elif path and value is not None:
        yield column_name(valid_text(path))
