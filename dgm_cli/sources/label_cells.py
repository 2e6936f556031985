"""Label cells that hold several labels, or none.

Readers pass on a list as a label set, and any other cell as it is written. Here each becomes a
label set if the documents may have several labels, and is otherwise skipped if it holds several.
"""

import ast
import json
import re
import warnings
from collections import Counter
from collections.abc import Mapping
from contextlib import suppress
from shlex import quote

from dgm_cli.labels import NO_LABELS, label_key, label_set, labels_in
from dgm_cli.records import Document, Record, Unreadable
from dgm_cli.sources.limits import FileFault
from dgm_cli.sources.names import label_name, valid_text
from dgm_cli.sources.options import ReadOptions

SEVERAL_LABELS = "has several labels, or an empty list of them."

_SEPARATORS = ";|,#；，、"  # those that exports are known to join labels with
_HALF_STEP = re.compile(r"[0-9]+,[05]")  # a rating with a decimal comma
_QUOTED = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
_ITEM = rf"(?:np\.\w++\()?+({_QUOTED}|-?[0-9]++(?:\.[0-9]++)?+)\)?"
_ITEMS = rf"(?:\s*+{_ITEM}\s*+,?+)"
# A list, a tuple or a set as Python prints it, a JSON list, or a numpy array, which has no commas.
_LIST = re.compile(rf"\[{_ITEMS}*+\s*+\]|\{{(?=['\"]){_ITEMS}++\}}|\((?=['\"]){_ITEMS}++\)?")


def with_labels_read(records: list[Record], options: ReadOptions) -> list[Record]:
    """For one batch of a file, whose cells together show whether labels are joined."""
    if not options.needs_labels:
        return records
    rows_by_cell = Counter(filter(None, map(_own_label, records)))
    # A class that the model has is a class, however it looks.
    classes = set() if options.multi_label else set(map(label_key, options.trained_labels))
    lists = {
        cell: [cell] if label_key(cell) in classes else _labels_of(cell, options)
        for cell in rows_by_cell
    }
    plain = {cell: rows for cell, rows in rows_by_cell.items() if lists[cell] == [cell]}
    if not options.label_separator and options.multi_label is not False:
        separator = joining_separator(plain) or ""
        joined = [c for c in plain if separator and len(_split(c, separator)) > 1]
        if options.multi_label and joined:
            raise FileFault(
                f"its label {joined[0]!r} looks like several. Add --label-separator "
                f"{quote(separator)}, or another separator to keep it whole."
            )
        if joined := [cell for cell in joined if label_key(cell) not in classes]:
            lists |= {cell: _split(cell, separator) for cell in joined}
            advice = f"--label-separator {quote(separator)}; to take each cell as one label, with "
            return [_relabelled(r, lists, options, advice + "--no-multi-label") for r in records]
    if len(plain) == len(lists):
        return records
    return [_relabelled(record, lists, options, "--multi-label") for record in records]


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


def _relabelled(
    record: Record, lists: Mapping[str, list[str]], options: ReadOptions, advice: str
) -> Record:
    cell = _own_label(record)
    if not (cell and isinstance(record, Document)):
        return record
    if options.multi_label or len(lists[cell]) == 1:
        record.label = label_set(lists[cell])
        return record
    reason = f"{SEVERAL_LABELS} To learn such rows, tokenize with {advice}."
    return Unreadable(record.id, reason, record.origin, is_summed_up=True)


def _labels_of(cell: str, options: ReadOptions) -> list[str]:
    if options.multi_label is False and "\n" not in cell:
        return [cell]
    if cell[0] in "[({" and _LIST.fullmatch(cell):
        items = [_unquoted(item) for item in re.findall(_ITEM, cell)]
    else:
        items = labels_in(cell)
        if separator := options.label_separator:
            items = [part for item in items for part in item.split(separator)]
    if items == [cell]:
        return items
    names = (label_name(" ".join(item.splitlines())) for item in items)
    return list({label_key(name): name for name in names if name and name != NO_LABELS}.values())


def _unquoted(item: str) -> str:
    if item[0] not in "'\"":
        return item
    if "\\" in item:
        with suppress(ValueError, SyntaxError), warnings.catch_warnings(action="ignore"):
            return valid_text(json.loads(item) if item[0] == '"' else ast.literal_eval(item))
    return item[1:-1]


def _split(cell: str, separator: str) -> list[str]:
    return list(filter(None, map(str.strip, cell.split(separator))))
