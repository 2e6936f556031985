"""The manifest: the one file that says what a store holds. Replacing it is the commit."""

import json
import re
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from xxhash import xxh3_64_hexdigest

from dgm_cli.arrays.plain import from_plain, to_plain
from dgm_cli.arrays.types import require
from dgm_cli.errors import DataError, MissingError
from dgm_cli.files import replacing
from dgm_cli.records import Analysis, Layout
from dgm_cli.store.readings import UsedSettings, from_layout

STORE_FORMAT = "dgm-store"
STORE_VERSION = 2
MANIFEST_NAME = "manifest.json"
SEGMENT_FOLDER = "segments"
PART_NAME = r"\d+\.(segment|roster)"


class DamagedManifestError(DataError):
    """Without its manifest, a store's segments have neither labels nor an order."""


@dataclass(frozen=True)
class Part:
    """A file in the segment folder."""

    name: str
    checksum: str

    def __post_init__(self) -> None:
        require(re.fullmatch(PART_NAME, self.name), f"{self.name!r} is no name for a segment")


@dataclass(frozen=True)
class SegmentEntry:
    segment: Part
    roster: Part
    documents: int  # forgotten ones too
    weight: int


@dataclass(frozen=True)
class Manifest:
    parts_written: int = 0  # numbers the next file, so that no name is ever used twice
    analysis: Analysis | None = None  # settled by the first document
    layout: Layout | None = None
    labels: tuple[str, ...] = ()
    segments: tuple[SegmentEntry, ...] = ()
    readings: tuple[UsedSettings, ...] = ()
    version: int = field(default=STORE_VERSION, compare=False)  # that the file was read in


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
        readings = manifest.readings or from_layout(manifest.layout)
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


def holds_segments(store: Path) -> bool:
    return any((store / SEGMENT_FOLDER).glob("*.segment"))


def _checksum(content: dict[str, Any]) -> str:
    return xxh3_64_hexdigest(json.dumps(content, sort_keys=True).encode())
