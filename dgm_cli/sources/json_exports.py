"""Where annotation tools and chat logs keep the text and the label, when no plain key has them."""

import re
from collections.abc import Iterable, Sequence
from itertools import chain, islice
from typing import Any

from dgm_cli.sources.headers import TEXT_NAMES
from dgm_cli.sources.json_paths import paths_in, text_at

Objects = Sequence[dict[str, Any]]

_SAMPLE = 200  # records
_STUDIO_KEYS = ("annotations", "completions")
# Each label's path, and another that the records must have if it could mean something else.
# None is a model's guess, which the tools keep under `predictions` or `suggestions`.
_LABEL_PATHS = (
    (r"(?:annotations|completions)\.result\.value\.(?:choices|taxonomy)", ""),  # Label Studio
    (r"[^.]+\.choices", r"annotation_id\Z|annotator\Z"),  # its short form, JSON-MIN
    (r"responses\.(?:values\.)?[^.]+\.value", ""),  # Argilla
    (r"[^.]+\.responses", r"[^.]+\.(?:responses\.users|suggestion)\Z"),  # Argilla, flattened
    (r"annotation", r"prediction\.label\Z|annotation_agent\Z"),  # Argilla 1
    (r"annotations\.label", ""),  # doccano
    (r"accept", r"answer\Z"),  # Prodigy
    (r"(cats)\..+", r"text\Z"),  # spaCy, which has a key for each label
    (r"labels?\.(?:name|value|label)", ""),  # a list of objects, as GitHub and others give
)
_LABEL_KEY = re.compile(r"annotations?|completions|(.+\.)?responses|accept|cats|labels?")
_CHAT = re.compile(r"(?:messages|conversations?)\.(?:content|value)(?:\.text)?")
_INPUT = re.compile(r"(?:data|fields|inputs)\.[^.]+")  # under whatever name the user gave it
_NOT_TEXT = re.compile(r"(?:annotations|completions|predictions?|suggestions|drafts|options)\.")


def is_studio_task(record: dict[str, Any]) -> bool:
    has_annotations = any(isinstance(record.get(key), list) for key in _STUDIO_KEYS)
    return has_annotations and isinstance(record.get("data"), dict)


def is_not_annotated_yet(records: Objects, path: str) -> bool:
    """Whether the path starts at a list that is empty so far. Later records may fill it."""
    start = re.split(r"[.\[]", path)[0]
    return bool(records) and all(record.get(start) == [] for record in records)


def find_label_paths(records: Objects) -> list[str]:
    """Those of the first tool that fits: one for each question that annotators answered."""
    keys = {key for key in set(chain.from_iterable(records)) if _LABEL_KEY.fullmatch(key)}
    annotated = (record for record in records if any(map(record.get, keys))) if keys else ()
    paths = paths_in(chain(records[:_SAMPLE], islice(annotated, _SAMPLE)))
    if any(path.startswith("annotations.start") for path in paths):
        return []  # these label spans of the text, not the document
    for pattern, witness in _LABEL_PATHS:
        matches = filter(None, (re.fullmatch(pattern, path) for path in paths))
        found = list(dict.fromkeys(match[match.lastindex or 0] for match in matches))
        if found and any(re.match(witness, path) for path in paths):
            return found
    # A project whose tasks are not annotated yet must not have another key taken for the label.
    return ["annotations.result.value.choices"] if records and is_studio_task(records[0]) else []


def find_text_path(records: Objects) -> str | None:
    sample = records[:_SAMPLE]
    paths = [path for path in paths_in(sample) if "." in path and not _NOT_TEXT.match(path)]
    groups = [
        [path.removesuffix(".text") for path in paths if _CHAT.fullmatch(path)],
        *([path for path in paths if path.rpartition(".")[2] in names] for names in TEXT_NAMES),
        [path for path in paths if _INPUT.fullmatch(path)],
    ]
    candidates = next(filter(None, groups), [])[:_SAMPLE]
    return max(candidates, key=lambda path: text_length(sample, path), default=None)


def text_length(records: Objects, path: str) -> int:
    return sum(len(text_at(record, path)) for record in records[:_SAMPLE])


def nested_paths(records: Objects, known: Iterable[str]) -> list[str]:
    """What there is to name, besides the `known` columns."""
    columns = set(known)
    return [path for path in paths_in(records[:_SAMPLE]) if path not in columns]


def is_declined(record: dict[str, Any]) -> bool:
    """Prodigy keeps the label that it offered, even where the annotator did not accept it."""
    return record.get("answer") in ("reject", "ignore") and not record.keys().isdisjoint(
        ("_input_hash", "_task_hash", "accept", "options")
    )
