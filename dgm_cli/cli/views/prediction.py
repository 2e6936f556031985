"""What `predict` prints: rows, ids alone, the input sheet with new columns, or explanations."""

import math
import re
import sys
from collections.abc import Iterable, Iterator, Sequence, Set
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, islice
from typing import TYPE_CHECKING, Any

from dgm_cli.cli.escaping import printable, tsv_text
from dgm_cli.cli.messages import ConsoleReporter, warn
from dgm_cli.cli.output import Format, Output, Row
from dgm_cli.cli.record_output import RecordOutput
from dgm_cli.cli.terminal import BOLD, CYAN, FAINT, RED, align_columns, bar, styled, truncate
from dgm_cli.cli.views.mail_lines import MailLine, likeliest_label, mail_heading, print_mail_lines
from dgm_cli.cli.writers.entries import AddedColumns, Entry, original_or_id
from dgm_cli.errors import UsageError
from dgm_cli.options import COUNT_OR_ZERO, FLAG, option

if TYPE_CHECKING:
    from dgm_cli.model.explain import Explanation
    from dgm_cli.model.predict import DocumentPrediction
    from dgm_cli.store.senders import Ruling

_PREDICTED_COLUMNS = ("predicted_label", "predicted_probability", "predicted_verdict")
_PREDICTED_LABELS = "predicted_labels"
_EXTRA_COLUMNS = (
    r"(label|probability)_[\d_]+|(explanations?|(functional|geometric)_margin|bias|scores)(_\d+)?"
    r"|scores\..+"
)
_WORDS_SHOWN = 8  # JSON has them all
_INFINITE = 1e290  # above this, an amount is part of a score that was clipped from infinity
_WORD_WIDTH, _BAR_WIDTH = 36, 24


@dataclass(frozen=True)
class PredictionOutput:
    help_panel = Output.help_panel

    output: RecordOutput
    top: int = option(1, COUNT_OR_ZERO, "Give the K likeliest labels; 0 for all.", "K")
    explain: bool = option(False, FLAG, "Add the words that decided.")
    with_text: bool = option(False, FLAG, "Add the document's text.")
    ids: bool = option(False, FLAG, "Print only ids, one on each line.")
    print0: bool = option(False, FLAG, "Print only ids, for `xargs -0`.")

    def __post_init__(self) -> None:
        has_more = self.top != 1 or self.explain or self.with_text or self.output.keep_columns
        if (self.ids or self.print0) and has_more:
            raise UsageError(
                "--ids and --print0 print nothing but ids. Leave out the other columns."
            )
        if (self.ids or self.print0) and (self.output.file or self.output.verbatim):
            raise UsageError(
                "--ids and --print0 print a plain list, so --output and --verbatim cannot apply. "
                "Use `> FILE`."
            )
        if (self.ids or self.print0) and self.output.printed.header:
            warn("--header has no effect with --ids or --print0, which print nothing but ids.")

    @cached_property
    def has_scores(self) -> bool:
        return self.output.format == Format.JSONL

    def write(
        self,
        batches: Iterable[list["DocumentPrediction"]],
        top: int,
        margins: bool,
        rules: bool,
        only: Set[str],
        multi_label: bool,
    ) -> None:
        """Print the `top` likeliest labels. With `margins`, an explanation has the SVM's margins.
        With `rules`, one in JSON has a field for the sender rule.

        `only` filters a sheet's rows by verdict. That is done here, not while predicting, because
        the sheet's header comes with its first row, whatever that row's verdict.
        """
        extra_columns = self._extra_columns(top, margins, multi_label)
        if self.ids or self.print0:
            self._write_ids(batches)
        elif self.output.keep_columns:
            self._give_back(batches, extra_columns, only)
        elif self.explain and self.output.format == Format.TABLE:
            self._write_charts(batches)
        elif self.output.is_for_person and not extra_columns:
            self._write_for_person(batches)
        else:
            self._write_rows(batches, extra_columns, rules and self.explain and self.has_scores)

    def _write_rows(
        self,
        batches: Iterable[list["DocumentPrediction"]],
        extra_columns: dict[str, type],
        rules: bool,
    ) -> None:
        def row_of(prediction: "DocumentPrediction") -> Row:
            row = (*prediction[:4], *self._extras(prediction))
            return (*row, prediction.ruling and prediction.ruling.explanation) if rules else row

        columns = {"id": str, "label": str, "probability": float, "verdict": str} | extra_columns
        columns |= {"rule": str} if rules else {}
        self.output.stream(columns, (list(map(row_of, batch)) for batch in batches))

    def _write_for_person(self, batches: Iterable[list["DocumentPrediction"]]) -> None:
        """The first document decides between lines of mail and the usual table."""
        batches = filter(None, batches)
        first = next(batches, [])
        batches = chain([first], batches)
        if first and first[0].is_mail:
            lines = (list(map(_mail_line, batch)) for batch in batches)
            print_mail_lines(("verdict", "probability"), lines)
        else:
            self._write_rows(batches, {}, rules=False)

    def _extra_columns(self, top: int, margins: bool, multi_label: bool) -> dict[str, type]:
        columns: dict[str, type] = {"scores": dict} if self.has_scores else {}
        if multi_label and self.output.holds_lists:
            columns[_PREDICTED_LABELS if self.output.keep_columns else "labels"] = list
        for rank in range(2, top + 1):
            columns |= {f"label_{rank}": str, f"probability_{rank}": float}
        if self.explain:
            columns |= (
                {"explanation": dict, "bias": float} if self.has_scores else {"explanation": str}
            )
        if self.explain and margins:
            columns |= {"functional_margin": float, "geometric_margin": float}
        if self.explain and multi_label and self.has_scores:
            columns["explanations"] = dict
        return columns | {"text": str} if self.with_text else columns

    def _extras(self, prediction: "DocumentPrediction") -> list[Any]:
        extras: list[Any] = [prediction.scores] * self.has_scores
        if prediction.labels is not None and self.output.holds_lists:
            extras.append(list(prediction.labels))
        for pair in prediction.runners_up:
            extras += pair
        if prediction.explanation:
            extras += self._explained(prediction, prediction.explanation)
        return [*extras, prediction.text] if self.with_text else extras

    def _explained(self, prediction: "DocumentPrediction", explanation: "Explanation") -> list[Any]:
        (contributions, bias, margins), by_label = explanation, prediction.explanations
        if self.has_scores:
            fields = [contributions, bias, *(margins or ())]
            if by_label is not None:
                fields.append({label: each.contributions for label, each in by_label.items()})
            return fields
        parts = [_rule_line(prediction.ruling)] if prediction.ruling else []
        if by_label:
            parts += [f"{label}: {explanation_line(each)}" for label, each in by_label.items()]
        else:
            parts.append(explanation_line(explanation))
        return ["; ".join(parts), *(margins or ())]

    def _write_charts(self, batches: Iterable[list["DocumentPrediction"]]) -> None:
        for batch in batches:
            ConsoleReporter.stop_progress()
            for prediction in batch:
                if prediction.is_mail and self.output.is_for_person:
                    print(styled(mail_heading(prediction.sender, prediction.subject), BOLD))
                print(*_explanation_chart(prediction), sep="\n", end="\n\n", flush=True)

    def _write_ids(self, batches: Iterable[list["DocumentPrediction"]]) -> None:
        for batch in batches:
            ids = (prediction.id for prediction in batch)
            if self.print0 and sys.stdout.isatty():
                sys.stdout.writelines(printable(id) + "\0" for id in ids)
            elif self.print0:
                sys.stdout.writelines(id.replace("\0", r"\x00") + "\0" for id in ids)
            else:
                sys.stdout.writelines(tsv_text(id) + "\n" for id in ids)
            sys.stdout.flush()

    def _give_back(
        self,
        batches: Iterable[list["DocumentPrediction"]],
        extra_columns: dict[str, type],
        only: Set[str],
    ) -> None:
        def entry_of(prediction: "DocumentPrediction") -> Entry:
            original = original_or_id(prediction.original, prediction.id)
            if only and not (original.is_read and prediction.has_verdict(only)):
                return original, None
            return original, [*prediction[1:4], *self._extras(prediction)]

        columns = dict(zip(_PREDICTED_COLUMNS, (str, float, str), strict=True)) | extra_columns
        entries = (list(map(entry_of, batch)) for batch in batches)
        self.output.give_back(AddedColumns(columns, earlier_predictions), entries)


def earlier_predictions(header: Sequence[str]) -> list[int]:
    """The columns that an earlier `--keep-columns` added."""
    ours = [n for n, name in enumerate(header) if name in (*_PREDICTED_COLUMNS, _PREDICTED_LABELS)]
    if len(ours) < 2:  # another program's `predicted_label`, and so its `scores` too
        return ours
    has_own_text = "text" in header[: ours[0]]
    return ours + [
        number
        for number, name in enumerate(header)
        if number > ours[0]
        and re.fullmatch(_EXTRA_COLUMNS + r"|text(_\d+)?" * has_own_text, name)
        and f"{name}_2" not in header  # which is what ours was called, if this is the user's
    ]


def _mail_line(prediction: "DocumentPrediction") -> MailLine:
    """The probability is the label's, which need not be the verdict."""
    likeliest = likeliest_label(prediction.label, prediction.probability)
    subject = prediction.subject if prediction.is_mail else prediction.id
    by_rule = " (rule)" if prediction.ruling and prediction.ruling.verdict else ""
    return MailLine((prediction.verdict + by_rule, likeliest), prediction.sender, subject)


def _rule_line(ruling: "Ruling") -> str:
    return f"{'by rule' if ruling.verdict else 'rule not applied'}: {ruling.explanation}"


def explanation_line(explanation: "Explanation") -> str:
    return ", ".join(
        f"{word} {_signed(amount)}" for word, amount in _shown_contributions(explanation)
    )


def _explanation_chart(prediction: "DocumentPrediction") -> Iterator[str]:
    """One document on a terminal: its labels, and a bar for each word's contribution."""
    assert prediction.explanation
    likeliest = [(prediction.label, prediction.probability), *prediction.runners_up]
    labels = ", ".join(f"{printable(label)} {p:.4f}" for label, p in likeliest)
    verdict = f"verdict {printable(prediction.verdict) or '(none)'}"
    yield f"{styled(printable(prediction.id), BOLD)}  {labels}  {verdict}"
    if prediction.ruling:
        yield "  " + printable(_rule_line(prediction.ruling))
    if prediction.text is not None:
        yield "  " + styled(printable(prediction.text), FAINT)
    for label, explanation in (prediction.explanations or {"": prediction.explanation}).items():
        if label:
            yield "  " + styled(printable(label), BOLD)
        yield from _bars(explanation)


def _bars(explanation: "Explanation") -> Iterator[str]:
    shown = _shown_contributions(explanation)
    largest = min(max(abs(amount) for _, amount in shown), _INFINITE) or 1.0
    rows = [(truncate(word, _WORD_WIDTH), _signed(amount)) for word, amount in shown]
    for line, (_, amount) in zip(align_columns(rows, "<>"), shown, strict=True):
        length = _BAR_WIDTH * min(abs(amount) / largest, 1)
        drawn = styled(bar(length), CYAN) if amount > 0 else styled("░" * round(length), RED)
        yield f"  {line}  {drawn}".rstrip()
    if margins := explanation.margins:
        yield styled("  functional margin {:.4f}, geometric {:.4f}".format(*margins), FAINT)


def _shown_contributions(explanation: "Explanation") -> list[tuple[str, float]]:
    """The top words, then the rest as one entry, then the bias, so that they sum to the score."""
    contributions = explanation.contributions
    shown = list(islice(contributions.items(), _WORDS_SHOWN))
    if len(contributions) > len(shown):
        shown.append(("(other words)", sum(islice(contributions.values(), _WORDS_SHOWN, None))))
    return [*shown, ("(bias)", explanation.bias)]


def _signed(amount: float) -> str:
    return f"{amount:+.3f}" if abs(amount) < _INFINITE else f"{amount * math.inf:+}"
