"""What `evaluate` prints: a summary for people, or named figures for programs."""

import shutil
import sys
from bisect import bisect_right
from collections.abc import Iterator, Mapping, Sequence

from dgm_cli.cli.escaping import printable
from dgm_cli.cli.messages import warn
from dgm_cli.cli.output import Format, Output, flatten_facts
from dgm_cli.cli.terminal import (
    BOLD,
    FAINT,
    align_columns,
    align_left,
    align_right,
    display_width,
    has_colour,
    styled,
    truncate,
)
from dgm_cli.cli.views.mail_lines import MailLine, MailTable, likeliest_label
from dgm_cli.evaluation.results import ClassResults, Mistake, Results, percent
from dgm_cli.metrics import ClassFigures, Confusion, most_missed
from dgm_cli.records import counted

_MISTAKE_FIELDS = ("id", "label", "predicted", "probability", "text")
_MAX_CLASSES, _WORST_CLASSES = 60, 20
_MOST_CONFUSED = 10
_LABEL_WIDTH = 32
_STEPS = (0.03, 0.15, 0.5)  # shares of a row at which the shade deepens
_SHADES = "░▒▓█"
# A cell sets both text and background colour, so that it reads on dark and light terminals.
# Rare mistakes are not coloured, or they would fill the picture.
_RIGHT = ("38;5;16;48;5;195", "38;5;16;48;5;153", "38;5;16;48;5;75", "38;5;231;48;5;25")
_WRONG = ("0", "38;5;16;48;5;223", "38;5;16;48;5;214", "38;5;231;48;5;160")
_RIGHT_COLOUR, _WRONG_COLOUR = "38;5;32", "38;5;166"
_MIN_NAME_WIDTH, _MAX_NAME_WIDTH = 10, 24


def print_evaluation(evaluation: Results, output: Output, with_mistakes: bool) -> None:
    mistakes = [mistake[: len(_MISTAKE_FIELDS)] for mistake in evaluation.mistakes]
    if output.chosen is Format.TABLE:
        if output.header:
            warn("--header has no effect on the summary for people. Add --format tsv.")
        lines = list(_summary(evaluation))
        if with_mistakes:
            lines += _mistakes(evaluation, output.is_for_person)
        sys.stdout.writelines(line + "\n" for line in lines)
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


def _summary(evaluation: Results) -> Iterator[str]:
    columns = shutil.get_terminal_size().columns
    yield styled(
        f"{counted(evaluation.documents, 'document')}: {printable(evaluation.tested.subject)}", BOLD
    )
    yield ""
    yield from align_columns(list(evaluation.headlines()), "<><")
    yield from _classes(evaluation.classes)
    if isinstance(evaluation, ClassResults):
        yield from _confusion(evaluation, columns)


def _classes(classes: Mapping[str, ClassFigures]) -> Iterator[str]:
    total = len(classes)
    shown = most_missed(classes, total if total <= _MAX_CLASSES else _WORST_CLASSES)
    rows = [
        (_label(label), *(percent(share, 1) for share in shares), f"{support:,}")
        for label, (*shares, support) in shown.items()
    ]
    yield from _table(("Label", "Precision", "Recall", "F1", "Support"), rows, "<>>>>")
    if len(shown) < total:
        note = f"These {len(shown)} of {total:,} labels lose most documents; --format tsv has all."
        yield styled(note, FAINT)


def _confusion(evaluation: ClassResults, columns: int) -> Iterator[str]:
    matrix = ConfusionMatrixView(evaluation.confusion, columns)
    if matrix.fits:
        predicted = "likeliest label (not verdict)" if evaluation.spam_figures else "predicted"
        yield ""
        yield styled("Confusion", BOLD) + f"  true label down, {predicted} across"
        yield from matrix.lines()
    if not matrix.has_counts and (cells := evaluation.confusion.most_confused(_MOST_CONFUSED)):
        rows = [(_label(truth), _label(answer), f"{count:,}") for truth, answer, count in cells]
        yield from _table(("Most confused", "Taken for", "Times"), rows, "<<>")


def _mistakes(evaluation: Results, is_for_person: bool) -> Iterator[str]:
    total = evaluation.documents - evaluation.correct
    yield ""
    if not total:
        yield "No mistakes."
        return
    yield styled("Most confident mistakes", BOLD) + f"  {len(evaluation.mistakes):,} of {total:,}"
    is_mail = is_for_person and any(mistake.heading for mistake in evaluation.mistakes)
    is_mail &= isinstance(evaluation, ClassResults)
    yield from (_mistaken_mail if is_mail else _mistaken_documents)(evaluation.mistakes)


def _mistaken_mail(mistakes: Sequence[Mistake]) -> Iterator[str]:
    mails = [
        MailLine(
            (each.label, likeliest_label(each.predicted, each.probability)),
            *(each.heading or ("", each.id)),
        )
        for each in mistakes
    ]
    return MailTable(("label", "taken for")).lines(mails)


def _mistaken_documents(mistakes: Sequence[Mistake]) -> Iterator[str]:
    columns = shutil.get_terminal_size().columns
    rows = [(percent(each.probability), _what_went_wrong(each)) for each in mistakes]
    width = max(len(probability) for probability, _ in rows)
    for (probability, what), mistake in zip(rows, mistakes, strict=True):
        yield f"{probability:>{width}}  {what}  {printable(mistake.id)}"
        if mistake.text:
            yield " " * (width + 2) + styled(truncate(mistake.text, columns - width - 2), FAINT)


def _what_went_wrong(mistake: Mistake) -> str:
    if mistake.difference:
        return printable(mistake.difference)
    return f"{_label(mistake.label)} taken for {_label(mistake.predicted)}"


def _table(header: Sequence[str], rows: Sequence[Sequence[str]], sides: str) -> list[str]:
    first, *rest = align_columns([header, *rows], sides)
    return ["", styled(first, BOLD), *rest]


def _label(label: str) -> str:
    return truncate(label, _LABEL_WIDTH)


class ConfusionMatrixView:
    """In as much detail as fits. A shade is a share of its row, so that a small class shows."""

    def __init__(self, confusion: Confusion, columns: int) -> None:
        self._confusion, self._columns = confusion, columns
        self._size = len(confusion.labels)
        self._digits = len(str(self._size))
        self._names = [truncate(label, _MAX_NAME_WIDTH) for label in confusion.labels]
        self._name_width = max(map(display_width, self._names))
        self._count_width = len(str(confusion.counts.max())) + (not has_colour())

    @property
    def has_counts(self) -> bool:
        return self._room_for_names(self._numbered_width) > 0

    @property
    def fits(self) -> bool:
        return self._room_for_names(1) > 0

    def lines(self) -> Iterator[str]:
        """Only if it `fits`. Columns get names, else numbers, else shades without counts."""
        width = max(self._name_width, self._count_width) + 2
        if self._name_width + 1 + self._size * width <= self._columns:
            row_names = [align_left(name, self._name_width + 1) for name in self._names]
            yield from self._with_counts(row_names, self._names, width)
        elif self.has_counts:
            numbers = [str(number + 1) for number in range(self._size)]
            width = self._numbered_width
            yield from self._with_counts(self._numbered_row_names(width), numbers, width)
        else:
            yield from self._heat_map(2 if self._room_for_names(2) else 1)

    @property
    def _numbered_width(self) -> int:
        return max(self._count_width, self._digits) + 1

    def _room_for_names(self, cell_width: int) -> int:
        room = min(self._columns - self._size * cell_width - self._digits - 2, self._name_width)
        return room if room >= min(_MIN_NAME_WIDTH, self._name_width) else 0

    def _numbered_row_names(self, cell_width: int) -> list[str]:
        room = self._room_for_names(cell_width)
        return [
            f"{number:>{self._digits}} {align_left(truncate(name, room), room)} "
            for number, name in enumerate(self._names, 1)
        ]

    def _rows(self) -> Iterator[list[tuple[int, int, bool]]]:
        """Each cell's count, its shade, and whether it is on the diagonal."""
        for truth, counts in enumerate(self._confusion.matrix().tolist()):
            total = sum(counts) or 1
            yield [(n, bisect_right(_STEPS, n / total), c == truth) for c, n in enumerate(counts)]

    def _with_counts(
        self, row_names: Sequence[str], headings: Sequence[str], width: int
    ) -> Iterator[str]:
        end = " " * (width > self._count_width + 1)

        def cell(count: int, shade: int, is_right: bool) -> str:
            if not count:
                return styled(align_right("·" + end, width), FAINT)
            if not has_colour():
                return align_right(f"{_SHADES[shade]}{count}{end}", width)
            return styled(
                align_right(f"{count}{end}", width), (_RIGHT if is_right else _WRONG)[shade]
            )

        yield (
            " " * display_width(row_names[0])
            + "".join(align_right(h + end, width) for h in headings)
        ).rstrip()
        for row_name, row in zip(row_names, self._rows(), strict=True):
            yield (row_name + "".join(cell(*each) for each in row)).rstrip()

    def _heat_map(self, width: int) -> Iterator[str]:
        def cell(count: int, shade: int, is_right: bool) -> str:
            if not count:
                return styled(align_right("·", width), FAINT)
            return styled(_SHADES[shade] * width, _RIGHT_COLOUR if is_right else _WRONG_COLOUR)

        row_names = self._numbered_row_names(width)
        ruler = "".join(
            align_right(str(number), 5 * width) for number in range(5, self._size + 1, 5)
        )
        yield " " * display_width(row_names[0]) + ruler
        for row_name, row in zip(row_names, self._rows(), strict=True):
            yield row_name + "".join(cell(*each) for each in row)
        steps = (f"{shade} {step:.0%}" for shade, step in zip(_SHADES[1:], _STEPS, strict=True))
        yield styled(f"Of the row, at least: {_SHADES[0]} one  " + "  ".join(steps), FAINT)
