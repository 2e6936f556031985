"""An evaluation for people at a terminal."""

import shutil
from collections.abc import Iterator, Sequence

from dgm_cli.cli.aligning import clipped, lined_up
from dgm_cli.cli.confusion_picture import ConfusionPicture
from dgm_cli.cli.escaping import printable
from dgm_cli.cli.table import BOLD, FAINT, styled
from dgm_cli.evaluation.summary import Evaluation
from dgm_cli.evaluation.wording import headlines, percent
from dgm_cli.metrics.confusion import Confusion
from dgm_cli.records import counted

_MOST_CLASSES, _WORST_CLASSES = 60, 20
_COMMONEST = 10
_LABEL_WIDTH = 32


def view(found: Evaluation, with_mistakes: bool) -> Iterator[str]:
    columns = shutil.get_terminal_size().columns
    yield styled(f"{counted(found.documents, 'document')}: {printable(found.subject)}", BOLD)
    yield ""
    yield from lined_up(list(headlines(found)), "<><")
    yield from _classes(found.confusion)
    yield from _confusion(found, columns)
    if with_mistakes:
        yield from _mistakes(found, columns)


def _classes(confusion: Confusion) -> Iterator[str]:
    total = len(confusion.labels)
    shown = confusion.costliest(total if total <= _MOST_CLASSES else _WORST_CLASSES)
    rows = [
        (_label(label), *(percent(share, 1) for share in shares), f"{support:,}")
        for label, (*shares, support) in shown.items()
    ]
    yield from _table(("Label", "Precision", "Recall", "F1", "Support"), rows, "<>>>>")
    if len(shown) < total:
        note = f"These {len(shown)} of {total:,} labels lose most documents; --format tsv has all."
        yield styled(note, FAINT)


def _confusion(found: Evaluation, columns: int) -> Iterator[str]:
    picture = ConfusionPicture(found.confusion, columns)
    if picture.fits:
        predicted = "likeliest label (not verdict)" if found.spam_figures else "predicted"
        yield ""
        yield styled("Confusion", BOLD) + f"  true label down, {predicted} across"
        yield from picture.lines()
    if not picture.has_counts and (cells := found.confusion.commonest(_COMMONEST)):
        rows = [(_label(truth), _label(given), f"{count:,}") for truth, given, count in cells]
        yield from _table(("Most confused", "Taken for", "Times"), rows, "<<>")


def _mistakes(found: Evaluation, columns: int) -> Iterator[str]:
    total = found.documents - found.confusion.correct
    yield ""
    if not total:
        yield "No mistakes."
        return
    yield styled("Most confident mistakes", BOLD) + f"  {len(found.mistakes):,} of {total:,}"
    rows = [
        (percent(each.probability), f"{_label(each.label)} taken for {_label(each.predicted)}")
        for each in found.mistakes
    ]
    width = max(len(probability) for probability, _ in rows)
    for (probability, what), mistake in zip(rows, found.mistakes, strict=True):
        yield f"{probability:>{width}}  {what}  {printable(mistake.id)}"
        if mistake.text:
            yield " " * (width + 2) + styled(clipped(mistake.text, columns - width - 2), FAINT)


def _table(header: Sequence[str], rows: Sequence[Sequence[str]], sides: str) -> list[str]:
    first, *rest = lined_up([header, *rows], sides)
    return ["", styled(first, BOLD), *rest]


def _label(label: str) -> str:
    return clipped(label, _LABEL_WIDTH)
