"""Label cells that hold several labels, or none.

Readers pass on a list as a label set, and any other cell as it is written. Here each becomes a
label set if the documents may have several labels, and is otherwise skipped if it holds several.
"""

import re
from collections import Counter
from collections.abc import Mapping
from shlex import quote

from dgm_cli.labels import NO_LABELS, label_key, label_set, labels_in
from dgm_cli.records import Document, Record, Unreadable
from dgm_cli.sources.batches import notice
from dgm_cli.sources.label_lists import bracketed_list, printed_list
from dgm_cli.sources.limits import FileFault
from dgm_cli.sources.names import label_name
from dgm_cli.sources.options import InputFormat, ReadOptions

SEVERAL_LABELS = "has several labels, or an empty list of them."

_SEPARATORS = ";|,#；，、"  # those that exports are known to join labels with
_HALF_STEP = re.compile(r"[0-9]+,[05]")  # a rating with a decimal comma
_ON, _OFF = ("1", "1.", "1.0", "true"), ("0", "0.", "0.0", "false")

_Lists = dict[str, list[str]]  # by cell


def with_labels_read(records: list[Record], options: ReadOptions) -> list[Record]:
    """For one batch of a file, whose cells together show how its labels are written."""
    rows_by_cell = Counter(filter(None, map(_own_label, records if options.needs_labels else ())))
    if not rows_by_cell:
        return records
    # A class that the model has is a class, however it looks.
    classes = set() if options.multi_label else set(map(label_key, options.trained_labels))
    lists = {c: [c] if label_key(c) in classes else _items_of(c, options) for c in rows_by_cell}
    advice = "--multi-label"
    if separator := _unnamed_separator(lists, rows_by_cell, options):
        lists |= {
            cell: _split(cell, separator)
            for cell in _joined_cells(lists, separator)
            if label_key(cell) not in classes
        }
        advice = f"--label-separator {quote(separator)}"
        advice += "; to take each cell as one label, with --no-multi-label"
    if all(items == [cell] for cell, items in lists.items()):
        return records

    notices: list[Record] = []
    file = next(record.origin for record in records if isinstance(record, Document))
    is_sheet = file.input_format not in (InputFormat.LIBSVM, InputFormat.FASTTEXT)
    if options.multi_label and is_sheet and _are_indicators(list(lists.values())):
        lists = {cell: _positions_that_are_on(items) for cell, items in lists.items()}
        notices = [notice(file, "named each label by its position in the lists of 0 and 1.")]
    lists = {cell: _distinct_names(items) for cell, items in lists.items()}
    return notices + [_relabelled(record, lists, options, advice) for record in records]


def joining_separator(rows_by_label: Mapping[str, int]) -> str | None:
    """The character that joins several labels into one cell, if most cells that have it do so.

    `billing#delivery` is two labels if each also occurs alone, or both first and later in a cell.
    `Toys|Lego` and `Ear, nose and throat` are one.
    """
    for separator in _SEPARATORS:
        cells = [label for label in rows_by_label if separator in label]
        if all(map(_HALF_STEP.fullmatch, cells)):
            continue
        parts = {label: list(map(label_key, _split(label, separator))) for label in rows_by_label}
        leading = {each[0] for each in parts.values() if each}
        trailing = {part for each in parts.values() for part in each[1:] or each}
        known, joined = leading & trailing, [label for label in cells if len(parts[label]) > 1]
        rows = sum(rows_by_label[label] for label in joined if known.issuperset(parts[label]))
        if rows and 2 * rows >= sum(rows_by_label[label] for label in joined):
            return separator
    return None


def _own_label(record: Record) -> str | None:
    """A label that comes from the command line or from a folder's name is never a list."""
    if isinstance(record, Document) and record.label != record.origin.label:
        return record.label
    return None


def _items_of(cell: str, options: ReadOptions) -> list[str]:
    if options.multi_label is False and "\n" not in cell:
        return [cell]
    items = printed_list(cell)
    if items is None and options.multi_label and not options.label_separator and "\n" not in cell:
        items = bracketed_list(cell)
    if items is not None:
        return items
    if separator := options.label_separator:
        return [part for item in labels_in(cell) for part in item.split(separator)]
    return labels_in(cell)


def _unnamed_separator(lists: _Lists, rows: Mapping[str, int], options: ReadOptions) -> str | None:
    """What joins labels, though no option says so. That is an error if several are expected."""
    if options.label_separator or options.multi_label is False:
        return None
    separator = joining_separator({cell: rows[cell] for cell in lists if lists[cell] == [cell]})
    if separator and options.multi_label:
        raise FileFault(
            f"its label {_joined_cells(lists, separator)[0]!r} looks like several. "
            f"Add --label-separator {quote(separator)}, or another separator to keep it whole."
        )
    return separator


def _joined_cells(lists: _Lists, separator: str) -> list[str]:
    return [cell for cell in lists if lists[cell] == [cell] and len(_split(cell, separator)) > 1]


def _are_indicators(lists: list[list[str]]) -> bool:
    """Whether they are rows of a label matrix. `[0, 1]` alone may be the labels 0 and 1."""
    return (
        len(lists[0]) > 1
        and all(len(items) == len(lists[0]) for items in lists)
        and all(item.lower() in _ON + _OFF for items in lists for item in items)
        and any(items != ["0", "1"] for items in lists)
    )


def _positions_that_are_on(items: list[str]) -> list[str]:
    return [str(position) for position, item in enumerate(items) if item.lower() in _ON]


def _distinct_names(items: list[str]) -> list[str]:
    names = (label_name(" ".join(item.splitlines())) for item in items)
    return list({label_key(name): name for name in names if name and name != NO_LABELS}.values())


def _relabelled(record: Record, lists: _Lists, options: ReadOptions, advice: str) -> Record:
    cell = _own_label(record)
    if not (cell and isinstance(record, Document)):
        return record
    if options.multi_label or len(lists[cell]) == 1:
        record.label = label_set(lists[cell])
        return record
    where = record.id if record.key is None else f"{record.origin.path} at id {record.id}"
    reason = f"{SEVERAL_LABELS} To learn such rows, tokenize with {advice}."
    return Unreadable(where, reason, record.origin, is_summed_up=True)


def _split(cell: str, separator: str) -> list[str]:
    return list(filter(None, map(str.strip, cell.split(separator))))
