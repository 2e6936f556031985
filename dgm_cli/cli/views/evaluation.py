"""What `evaluate` prints: a summary for people, or named figures for programs."""

import shutil
import sys
from collections.abc import Iterator, Sequence

from dgm_cli.cli.escaping import printable
from dgm_cli.cli.messages import warn
from dgm_cli.cli.output import Format, Output, flatten_facts
from dgm_cli.cli.terminal import BOLD, FAINT, align_columns, styled, truncate
from dgm_cli.cli.views.confusion_matrix import ConfusionMatrixView
from dgm_cli.evaluation.results import Evaluation, headlines, percent
from dgm_cli.metrics.confusion import Confusion
from dgm_cli.records import counted

_MISTAKE_FIELDS = ("id", "label", "predicted", "probability", "text")
_MAX_CLASSES, _WORST_CLASSES = 60, 20
_MOST_CONFUSED = 10
_LABEL_WIDTH = 32


def print_evaluation(evaluation: Evaluation, output: Output, with_mistakes: bool) -> None:
    mistakes = [mistake[: len(_MISTAKE_FIELDS)] for mistake in evaluation.mistakes]
    if output.chosen is Format.TABLE:
        if output.header:
            warn("--header has no effect on the summary for people. Add --format tsv.")
        sys.stdout.writelines(line + "\n" for line in _summary(evaluation, with_mistakes))
        sys.stdout.flush()
    elif not with_mistakes:
        output.write_facts(evaluation.facts())
    elif output.chosen is Format.JSONL:
        errors = [dict(zip(_MISTAKE_FIELDS, row, strict=True)) for row in mistakes]
        output.write_facts(evaluation.facts() | {"errors": errors})
    else:
        more = _MISTAKE_FIELDS[1:]
        figures = [(*row, *[None] * len(more)) for row in flatten_facts(evaluation.facts())]
        output.write(("name", "value", *more), [*figures, *(("error", *row) for row in mistakes)])


def _summary(evaluation: Evaluation, with_mistakes: bool) -> Iterator[str]:
    columns = shutil.get_terminal_size().columns
    yield styled(
        f"{counted(evaluation.documents, 'document')}: {printable(evaluation.subject)}", BOLD
    )
    yield ""
    yield from align_columns(list(headlines(evaluation)), "<><")
    yield from _classes(evaluation.confusion)
    yield from _confusion(evaluation, columns)
    if with_mistakes:
        yield from _mistakes(evaluation, columns)


def _classes(confusion: Confusion) -> Iterator[str]:
    total = len(confusion.labels)
    shown = confusion.most_missed(total if total <= _MAX_CLASSES else _WORST_CLASSES)
    rows = [
        (_label(label), *(percent(share, 1) for share in shares), f"{support:,}")
        for label, (*shares, support) in shown.items()
    ]
    yield from _table(("Label", "Precision", "Recall", "F1", "Support"), rows, "<>>>>")
    if len(shown) < total:
        note = f"These {len(shown)} of {total:,} labels lose most documents; --format tsv has all."
        yield styled(note, FAINT)


def _confusion(evaluation: Evaluation, columns: int) -> Iterator[str]:
    matrix = ConfusionMatrixView(evaluation.confusion, columns)
    if matrix.fits:
        predicted = "likeliest label (not verdict)" if evaluation.spam_figures else "predicted"
        yield ""
        yield styled("Confusion", BOLD) + f"  true label down, {predicted} across"
        yield from matrix.lines()
    if not matrix.has_counts and (cells := evaluation.confusion.most_confused(_MOST_CONFUSED)):
        rows = [(_label(truth), _label(answer), f"{count:,}") for truth, answer, count in cells]
        yield from _table(("Most confused", "Taken for", "Times"), rows, "<<>")


def _mistakes(evaluation: Evaluation, columns: int) -> Iterator[str]:
    total = evaluation.documents - evaluation.confusion.correct
    yield ""
    if not total:
        yield "No mistakes."
        return
    yield styled("Most confident mistakes", BOLD) + f"  {len(evaluation.mistakes):,} of {total:,}"
    rows = [
        (percent(each.probability), f"{_label(each.label)} taken for {_label(each.predicted)}")
        for each in evaluation.mistakes
    ]
    width = max(len(probability) for probability, _ in rows)
    for (probability, what), mistake in zip(rows, evaluation.mistakes, strict=True):
        yield f"{probability:>{width}}  {what}  {printable(mistake.id)}"
        if mistake.text:
            yield " " * (width + 2) + styled(truncate(mistake.text, columns - width - 2), FAINT)


def _table(header: Sequence[str], rows: Sequence[Sequence[str]], sides: str) -> list[str]:
    first, *rest = align_columns([header, *rows], sides)
    return ["", styled(first, BOLD), *rest]


def _label(label: str) -> str:
    return truncate(label, _LABEL_WIDTH)
