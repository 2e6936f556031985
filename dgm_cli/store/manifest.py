"""The manifest: the one file that says what a store holds. Replacing it is the commit.

The fields of the dataclasses here are its JSON keys, so they cannot be renamed.
"""

import json
import re
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from itertools import chain
from pathlib import Path
from typing import Any

from xxhash import xxh3_64_hexdigest

from dgm_cli.arrays.plain import from_plain, to_plain
from dgm_cli.arrays.types import require
from dgm_cli.errors import DataError, MissingError
from dgm_cli.files import replacing
from dgm_cli.records import Analysis, EncoderId, Layout, ReadSettings

STORE_FORMAT = "dgm-store"
STORE_VERSION = 2
MANIFEST_NAME = "manifest.json"
SEGMENT_FOLDER = "segments"
FILE_NAME = r"\d+\.(segment|roster)"
_MOST_SOURCES = 100  # listed for one `UsedSettings`; older ones are still recognised by their rows


class DamagedManifestError(DataError):
    """Without its manifest, a store's segments have neither labels nor an order."""


@dataclass(frozen=True)
class StoredFile:
    """A file in the segment folder."""

    name: str
    checksum: str

    def __post_init__(self) -> None:
        require(re.fullmatch(FILE_NAME, self.name), f"{self.name!r} is no name for a segment")


@dataclass(frozen=True)
class SegmentEntry:
    segment: StoredFile
    roster: StoredFile  # the segment's `DocumentTable`
    documents: int  # forgotten ones too
    weight: int  # see `segment.weight_of`


@dataclass(frozen=True)
class UsedSettings:
    """Reading options and columns, and the sources that were read with them."""

    settings: ReadSettings
    sources: tuple[str, ...] = ()  # their digests, in hexadecimal


@dataclass(frozen=True)
class Manifest:
    parts_written: int = 0  # numbers the next file, so that no name is ever used twice
    analysis: Analysis | None = None  # fixed when the first document is added
    layout: Layout | None = None  # the columns of the last sheet
    labels: tuple[str, ...] = ()  # or, under `multi_label`, label sets
    segments: tuple[SegmentEntry, ...] = ()
    readings: tuple[UsedSettings, ...] = ()  # the latest first
    multi_label: bool = False  # whether a document has any number of labels
    # If it has one, every document has a vector from it.
    encoder: EncoderId | None = field(default=None, metadata={"omit_none": True})
    version: int = field(default=STORE_VERSION, compare=False)  # of the file that was read


def label_separator_of(manifest: Manifest) -> str | None:
    """The latest `--label-separator`."""
    return next(filter(None, (used.settings.label_separator for used in manifest.readings)), None)


def write_manifest(store: Path, manifest: Manifest) -> None:
    content = to_plain(manifest)
    del content["version"]
    headed = {"format": STORE_FORMAT, "version": STORE_VERSION, "checksum": _checksum(content)}
    with replacing(store / MANIFEST_NAME) as stream:
        stream.write(json.dumps(headed | content, indent=1).encode() + b"\n")


def read_manifest(store: Path) -> Manifest:
    path = store / MANIFEST_NAME
    try:
        content = json.loads(path.read_bytes())
        require(isinstance(content, dict), "it is not a JSON object")
        require(content.pop("format", None) == STORE_FORMAT, "it is not dgm's")
        version = content.pop("version", None)
        if isinstance(version, int) and version > STORE_VERSION:
            raise DataError(
                f"the store {store} was written by a newer dgm (format {version}; "
                f"this one reads {STORE_VERSION}). Upgrade dgm."
            )
        require(version in range(1, STORE_VERSION + 1), "it was altered")
        require(content.pop("checksum", None) == _checksum(content), "it was altered")
        manifest = from_plain(Manifest, content)
        readings = manifest.readings or readings_from_layout(manifest.layout)
        return replace(manifest, readings=readings, version=version)
    except (FileNotFoundError, NotADirectoryError):
        if not holds_segments(store):
            raise MissingError(
                f"there is no store at {store}. Make one with `dgm tokenize`, "
                "or name another with --store or DGM_STORE."
            ) from None
        problem = "it is missing"
    except (ValueError, RecursionError) as error:
        problem = str(error) if type(error) is ValueError else "it is not JSON"
    raise DamagedManifestError(
        f"cannot use {path}: {problem}. "
        "Restore the store from a backup, or tokenize its sources into a new one."
    )


def manifest_if_any(store: Path) -> Manifest:
    """An empty one, if there is no store yet."""
    try:
        return read_manifest(store)
    except MissingError:
        return Manifest()


def holds_segments(store: Path) -> bool:
    return any((store / SEGMENT_FOLDER).glob("*.segment"))


def readings_from_layout(layout: Layout | None) -> tuple[UsedSettings, ...]:
    """For format 1, which kept only the last sheet's columns, and not whether they were options."""
    if layout is None:
        return ()
    settings = ReadSettings(
        layout,
        label_column=layout.label_column,
        text_columns=layout.text_columns,
        id_column=layout.id_column,
        table=bool(layout.attribute_columns),
    )
    return (UsedSettings(settings),)


def merge_readings(*readings: Iterable[UsedSettings]) -> tuple[UsedSettings, ...]:
    """One entry for each distinct setting, with its sources pooled, in order of first mention."""
    pooled: dict[ReadSettings, dict[str, None]] = {}
    for used in chain(*readings):
        pooled.setdefault(used.settings, {}).update(dict.fromkeys(used.sources))
    return tuple(
        UsedSettings(settings, tuple(sources)[:_MOST_SOURCES])
        for settings, sources in pooled.items()
    )


def _checksum(content: dict[str, Any]) -> str:
    return xxh3_64_hexdigest(json.dumps(content, sort_keys=True).encode())
