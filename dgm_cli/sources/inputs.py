"""What to read, and how."""

from dataclasses import dataclass, field, replace
from typing import Any

from dgm_cli.records import Source
from dgm_cli.sources.options import ReadOptions


@dataclass(frozen=True)
class Inputs:
    sources: tuple[Source, ...]
    options: ReadOptions = field(default_factory=ReadOptions)
    strict: bool = False  # whether a record that cannot be read fails the run

    def read_with(self, **options: Any) -> "Inputs":
        return replace(self, options=replace(self.options, **options))
