"""The ways that `predict` prints."""

import re
import sys
from collections.abc import Iterable, Sequence, Set
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from typing import TYPE_CHECKING, Annotated, Any

from dgm_cli.cli.escaping import printable, tsv_text
from dgm_cli.cli.explanation_view import in_a_line, picture
from dgm_cli.cli.output import Format, Output, output_option
from dgm_cli.cli.reporting import ConsoleReporter
from dgm_cli.cli.writers import Row
from dgm_cli.errors import DataError, UsageError
from dgm_cli.records import Original

if TYPE_CHECKING:
    from dgm_cli.model.explain import Explanation
    from dgm_cli.model.predict import Prediction

_PREDICTED = ("predicted_label", "predicted_probability", "predicted_verdict")
_EXTRAS = r"(label|probability)_\d+|explanation|(functional|geometric)_margin|bias|scores\..+"


@dataclass(frozen=True)
class PredictionOutput:
    output: Output
    top: Annotated[
        int, output_option(min=0, metavar="K", help="Give the K likeliest labels; 0 for all.")
    ] = 1
    explain: Annotated[bool, output_option("--explain", help="Add the words that decided.")] = False
    with_text: Annotated[bool, output_option("--with-text", help="Add the document's text.")] = (
        False
    )
    ids: Annotated[bool, output_option("--ids", help="Print only ids, one on each line.")] = False
    print0: Annotated[bool, output_option("--print0", help="Print only ids, for `xargs -0`.")] = (
        False
    )
    keep_columns: Annotated[
        bool,
        output_option("--keep-columns", help="Give a sheet back with predictions beside its rows."),
    ] = False

    def __post_init__(self) -> None:
        has_more = self.top != 1 or self.explain or self.with_text or self.keep_columns
        if (self.ids or self.print0) and has_more:
            raise UsageError(
                "--ids and --print0 print nothing but ids. Leave out the other columns."
            )

    @cached_property
    def has_scores(self) -> bool:
        return self.output.chosen is Format.JSONL

    def write(
        self, batches: Iterable[list["Prediction"]], top: int, margins: bool, only: Set[str]
    ) -> None:
        """`top` labels were asked for; with `margins`, the model is an SVM.

        A sheet takes its header from its first row, so it comes whole and is cut to `only` here.
        """
        extra_columns = self._extra_columns(top, margins)
        if self.ids or self.print0:
            self._write_ids(batches)
        elif self.keep_columns:
            self._write_sheet(batches, extra_columns, only)
        elif self.explain and self.output.chosen is Format.TABLE:
            self._draw(batches)
        else:
            columns = ["id", "label", "probability", "verdict", *extra_columns]
            rows = ([(*each[:4], *self._extras(each)) for each in batch] for batch in batches)
            self.output.stream(columns, rows)

    def _extra_columns(self, top: int, margins: bool) -> list[str]:
        ranks = range(2, top + 1)
        columns = ["scores"] * self.has_scores
        columns += [f"{name}_{rank}" for rank in ranks for name in ("label", "probability")]
        if self.explain:
            columns += ["explanation"] + ["bias"] * self.has_scores
            columns += ["functional_margin", "geometric_margin"] * margins
        return columns + ["text"] * self.with_text

    def _extras(self, prediction: "Prediction") -> list[Any]:
        extras: list[Any] = [prediction.scores] * self.has_scores
        for pair in prediction.runners_up:
            extras += pair
        if prediction.explanation:
            extras += self._explained(prediction.explanation)
        return [*extras, prediction.text] if self.with_text else extras

    def _explained(self, explanation: "Explanation") -> list[Any]:
        contributions, bias, margins = explanation
        if self.has_scores:
            return [contributions, bias, *(margins or ())]
        return [in_a_line(explanation), *(margins or ())]

    def _draw(self, batches: Iterable[list["Prediction"]]) -> None:
        for batch in batches:
            ConsoleReporter.make_way()
            for prediction in batch:
                print(*picture(prediction), sep="\n", end="\n\n", flush=True)

    def _write_ids(self, batches: Iterable[list["Prediction"]]) -> None:
        for batch in batches:
            ids = (prediction.id for prediction in batch)
            if self.print0 and sys.stdout.isatty():
                sys.stdout.writelines(printable(id) + "\0" for id in ids)
            elif self.print0:
                sys.stdout.writelines(id.replace("\0", r"\x00") + "\0" for id in ids)
            else:
                sys.stdout.writelines(tsv_text(id) + "\n" for id in ids)
            sys.stdout.flush()

    def _write_sheet(
        self, batches: Iterable[list["Prediction"]], extra_columns: list[str], only: Set[str]
    ) -> None:
        batches = filter(None, batches)
        if (first := next(iter(batches), None)) is None:
            return
        header, _, first_path, _ = _original(first[0])
        kept = _own_columns(header)

        def row_of(prediction: "Prediction") -> Row:
            own_header, cells, path, is_read = _original(prediction)
            if own_header != header:
                raise DataError(
                    f"{path} has other columns than {first_path}. "
                    "Give --keep-columns one sheet at a time."
                )
            padded = [*cells, *[""] * (len(header) - len(cells))]
            added = [*prediction[1:4], *self._extras(prediction)]
            return [*(padded[n] for n in kept), *(added if is_read else [None] * len(added))]

        def is_wanted(prediction: "Prediction") -> bool:
            original = _original(prediction)
            if only:
                return original.is_read and prediction.verdict in only
            return bool(original.cells)

        columns = [*(header[number] for number in kept), *_PREDICTED, *extra_columns]
        rows = (
            [row_of(each) for each in batch if is_wanted(each)] for batch in chain([first], batches)
        )
        self.output.stream(columns, rows, for_excel=True)


def _own_columns(header: Sequence[str]) -> list[int]:
    """A sheet that has been through here before gets its predictions anew, not twice."""
    ours_from = header.index(_PREDICTED[0]) if _PREDICTED[0] in header else len(header)
    return [
        number
        for number, name in enumerate(header)
        if name not in _PREDICTED and not (number > ours_from and re.fullmatch(_EXTRAS, name))
    ]


def _original(prediction: "Prediction") -> Original:
    """What is no row of a sheet has only its id."""
    return prediction.original or Original(("id",), (prediction.id,), prediction.id)
