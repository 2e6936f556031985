"""The store's labels, and the number by which rosters know each."""

from collections.abc import Sequence

from dgm_cli.errors import DataError
from dgm_cli.labels import MAX_LABELS, label_key
from dgm_cli.store.document_table import UNLABELLED


class LabelTable:
    def __init__(self, labels: Sequence[str]) -> None:
        self.labels = list(labels)
        self.respelled: dict[str, str] = {}  # spellings met, and the label that each stands for
        self._by_key = {label_key(label): number for number, label in enumerate(labels)}
        self._by_spelling: dict[str | None, int] = {None: UNLABELLED}

    def number(self, label: str | None, where: str) -> int:
        if label not in self._by_spelling and label is not None:
            number = self._by_key.setdefault(label_key(label), len(self.labels))
            if number >= MAX_LABELS:
                raise DataError(
                    f"{where} brings label number {MAX_LABELS + 1:,}, past the limit of "
                    f"{MAX_LABELS:,}. If that column is not the labels, give --label-column."
                )
            if number == len(self.labels):
                self.labels.append(label)
            elif label != self.labels[number]:
                self.respelled[label] = self.labels[number]
            self._by_spelling[label] = number
        return self._by_spelling[label]
