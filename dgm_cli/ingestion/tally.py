"""What a run did to the store, and what to tell the user of it."""

from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

from dgm_cli.ingestion.learning import TOO_YOUNG
from dgm_cli.records import STDIN, Reporter, counted


@dataclass
class Tally:
    """What became of the documents of a run."""

    added: int = 0
    replaced: int = 0
    displaced: int = 0  # of those replaced, the ones that another source had given
    relabelled: int = 0
    known: int = 0
    forgotten: int = 0
    skipped: Counter[str] = field(default_factory=Counter)  # by reason
    stored: int = 0  # in the store afterwards
    empty_labels: dict[str, str] = field(default_factory=dict)  # each with a source's path

    def report(self, store: Path, reporter: Reporter) -> None:
        if self.displaced:
            reporter.warn(
                f"{counted(self.displaced, 'row')} from another source had the same id, and "
                "got replaced. If the ids are only row numbers, `dgm forget` both sources, "
                "then tokenize them with --id-column none."
            )
        if self.skipped[TOO_YOUNG] and not self.stored:
            reporter.warn(
                "the store is still empty, since the documents are younger than --min-age. "
                "Leave it out the first time; copying a file can make it look new."
            )
        else:
            for label, path in self.empty_labels.items():
                skipped = f" This run had {self._skipped()}." if self.skipped else ""
                reporter.warn(
                    f"the store has no documents labelled {label!r}, so a model cannot learn "
                    f"that label. Check that {'standard input' if path == STDIN else path} "
                    f"holds some.{skipped}"
                )
        reporter.note(self._summary(store))

    def _skipped(self) -> str:
        reasons = ", ".join(f"{n:,} {reason}" for reason, n in self.skipped.items())
        return f"{self.skipped.total():,} skipped" + (f" ({reasons})" if reasons else "")

    def _summary(self, store: Path) -> str:
        parts = [f"{self.added:,} added", f"{self.relabelled:,} relabelled"]
        parts += [f"{self.known:,} known", self._skipped()]
        parts += [f"{self.replaced:,} replaced by id"] if self.replaced else []
        parts += [f"{self.forgotten:,} forgotten"] if self.forgotten else []
        held = counted(self.stored, "document")
        return f"{', '.join(parts)}; the store {store.absolute()} holds {held}."
