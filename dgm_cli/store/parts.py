"""Reading and writing the files of a store's segment folder."""

from dataclasses import replace
from pathlib import Path
from typing import BinaryIO

import numpy as np

from dgm_cli.arrays.file import FileFormat
from dgm_cli.arrays.plain import from_plain, to_plain
from dgm_cli.arrays.types import require
from dgm_cli.errors import DataError
from dgm_cli.store.document_table import DocumentTable
from dgm_cli.store.manifest import SEGMENT_FOLDER, STORE_VERSION, Part, SegmentEntry
from dgm_cli.store.segment import Segment

_FORMAT = FileFormat("dgm-segment", STORE_VERSION)


class DamagedPartError(DataError):
    def __init__(self, path: Path | str, problem: object) -> None:
        self.finding = f"{path} is damaged: {problem}"
        super().__init__(f"{self.finding}. Run `dgm store check` to see how to recover.")


def part_path(store: Path, part: Part) -> Path:
    return store / SEGMENT_FOLDER / part.name


def open_part(store: Path, part: Part) -> BinaryIO:
    try:
        return part_path(store, part).open("rb", buffering=0)
    except FileNotFoundError:
        raise DamagedPartError(part_path(store, part), "it is missing") from None


def write_part(store: Path, number: int, content: Segment | DocumentTable) -> Part:
    name = f"{number:06}.{'segment' if isinstance(content, Segment) else 'roster'}"
    return Part(name, _FORMAT.write(store / SEGMENT_FOLDER / name, to_plain(content)))


def read_segment(stream: BinaryIO, entry: SegmentEntry) -> Segment:
    try:
        segment = from_plain(Segment, _FORMAT.read(stream, entry.segment.checksum))
        segment.check()
        require(len(segment.corpus) == entry.documents, "it disagrees with the manifest")
    except ValueError as error:
        raise DamagedPartError(stream.name, error) from None
    return segment


def read_roster(store: Path, entry: SegmentEntry, labels: int) -> DocumentTable:
    with open_part(store, entry.roster) as stream:
        try:
            content = _FORMAT.read(stream, entry.roster.checksum)
            nobody = np.zeros(entry.documents, bool)
            roster = from_plain(DocumentTable, {"vouched": nobody, "corrected": nobody} | content)
            roster.check(entry.documents, labels)
        except ValueError as error:
            raise DamagedPartError(stream.name, error) from None
    if "vouched" in content:
        return roster
    # Without stamps the files are read once more, which finds what format 1 did not record.
    return replace(roster, stamps=np.zeros_like(roster.stamps))
