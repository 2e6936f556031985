"""What a `tokenize` or an import did to the store, in words."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from dgm_cli.ingestion.mail_rules import TOO_YOUNG
from dgm_cli.labels import label_key
from dgm_cli.records import STDIN, Form, Reporter, Source, counted
from dgm_cli.store.deduplication import Outcome


@dataclass
class RunSummary:
    outcomes: Counter[Outcome] = field(default_factory=Counter)
    skipped: Counter[str] = field(default_factory=Counter)  # by reason
    forgotten: int = 0
    renewed: int = 0  # known mail whose tokens were replaced by a better reading
    unmatched: int = 0  # rows from `suggest` that stand for no stored document
    encoded: int = 0  # documents that got a vector
    stored: int = 0  # documents in the store afterwards
    forms: set[Form] = field(default_factory=set)  # of the sources' documents
    labels: list[str] = field(default_factory=list)  # that some stored document has

    @property
    def added(self) -> int:
        return self.outcomes[Outcome.ADDED]

    def report(self, store: Path, reporter: Reporter, sources: Iterable[Source] = ()) -> None:
        if rows := self.outcomes[Outcome.REPLACED_OTHER_SOURCE]:
            reporter.warn(
                f"{counted(rows, 'row')} from another source had the same id, and "
                "got replaced. If the ids are only row numbers, `dgm forget` both sources, "
                "then tokenize them with --id-column none."
            )
        if self.unmatched:
            unmatched = counted(self.unmatched, "row")
            reporter.warn(
                f"the store has no document with the id and text of {unmatched} from `dgm "
                "suggest`, so they were stored with only the sheet's text. If that is not meant, "
                "`dgm forget` the sheet, tokenize their source, and then the sheet."
            )
        if self.skipped[TOO_YOUNG] and not self.stored:
            reporter.warn(
                "the store is still empty, since the documents are younger than --min-age. "
                "Leave it out the first time; copying a file can make it look new."
            )
        else:
            for label, path in self._empty_labels(sources).items():
                skipped = f" This run had {self._skipped()}." if self.skipped else ""
                reporter.warn(
                    f"the store has no documents labelled {label!r}, so a model cannot learn "
                    f"that label. Check that {'standard input' if path == STDIN else path} "
                    f"holds some.{skipped}"
                )
        if self.renewed:
            reporter.note(
                f"Read {counted(self.renewed, 'known mail')} anew, since this dgm reads mail "
                "better. Train again to make use of it."
            )
        if self.encoded:
            reporter.note(f"Encoded {counted(self.encoded, 'document')}.")
        reporter.note(self._totals(store))

    def _empty_labels(self, sources: Iterable[Source]) -> dict[str, str]:
        """The labels given as `LABEL=PATH` that no stored document has, each with its path."""
        in_use = set(map(label_key, self.labels))
        given = {source.label: source.path for source in sources if source.label}
        return {label: path for label, path in given.items() if label_key(label) not in in_use}

    def _skipped(self) -> str:
        reasons = ", ".join(f"{n:,} {reason}" for reason, n in self.skipped.items())
        return f"{self.skipped.total():,} skipped" + (f" ({reasons})" if reasons else "")

    def _totals(self, store: Path) -> str:
        outcomes = self.outcomes
        replaced = outcomes[Outcome.REPLACED] + outcomes[Outcome.REPLACED_OTHER_SOURCE]
        parts = [f"{self.added:,} added", f"{outcomes[Outcome.RELABELLED]:,} relabelled"]
        parts += [f"{outcomes[Outcome.KNOWN]:,} known", self._skipped()]
        parts += [f"{replaced:,} replaced by id"] if replaced else []
        if extended := outcomes[Outcome.GIVEN_ATTRIBUTES]:
            parts.append(f"{extended:,} given attributes")
        parts += [f"{self.forgotten:,} forgotten"] if self.forgotten else []
        held = counted(self.stored, "document")
        return f"{', '.join(parts)}; the store {store.absolute()} holds {held}."
