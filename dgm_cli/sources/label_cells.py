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
_QUOTED = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
_ITEM = rf"(?:(?:np\.\w++\()?+({_QUOTED}|-?[0-9]++(?:\.[0-9]++)?+)\)?+)"
# A list, a tuple or a set as Python prints it, a JSON list, or a numpy array, which has no commas.
_LIST = re.compile(
    rf"\[(?:\s*+{_ITEM}\s*+,?+)*+\s*+\]|[({{](?=['\"])(?:\s*+{_ITEM}\s*+,?+)++[)}}]?"
)


def with_labels_read(records: list[Record], options: ReadOptions) -> list[Record]:
    """The records of one batch of a file, whose cells together show if labels are joined."""
    if not options.needs_labels:
        return records
    cells = Counter(map(_own_label, records))
    lists = {cell: _labels_of(cell, options) for cell in cells if cell}
    separator = None
    if not options.label_separator and options.multi_label is not False:
        separator = joining_separator(
            {cell: cells[cell] for cell in lists if lists[cell] == [cell]}
        )
    if separator is None and all(labels == [cell] for cell, labels in lists.items()):
        return records
    return [_relabelled(record, lists, separator, options) for record in records]


def joining_separator(rows_by_label: Mapping[str, int]) -> str | None:
    """The character that joins several labels into one cell, if most cells that have it do so.

    `billing#delivery` is two labels if both occur alone or in another order. `Toys|Lego` and
    `Ear, nose and throat` are one.
    """
    for separator in _SEPARATORS:
        parts = {label: _split(label_key(label), label_key(separator)) for label in rows_by_label}
        joined = [label for label in parts if len(parts[label]) > 1 and separator in label]
        leading = {each[0] for each in parts.values() if each}
        trailing = {part for each in parts.values() for part in each[1:] or each}
        known = leading & trailing
        rows = sum(rows_by_label[label] for label in joined if known.issuperset(parts[label]))
        if rows and 2 * rows >= sum(rows_by_label[label] for label in joined):
            return separator
    return None


def _own_label(record: Record) -> str | None:
    """A label that comes from the command line or from a folder's name is never a list."""
    is_own = isinstance(record, Document) and record.label != record.origin.label
    return record.label if is_own else None  # type: ignore[union-attr]


def _relabelled(
    record: Record, lists: Mapping[str, list[str]], separator: str | None, options: ReadOptions
) -> Record:
    cell = _own_label(record)
    if not (cell and isinstance(record, Document)):
        return record
    labels, is_joined = lists[cell], separator and len(_split(cell, separator)) > 1
    advice = f"--label-separator {quote(separator)}" if separator and is_joined else "--multi-label"
    if options.multi_label and is_joined and labels == [cell]:
        raise FileFault(f"its label {cell!r} looks like several. Add {advice}.")
    if options.multi_label or (len(labels) == 1 and not is_joined):
        record.label = label_set(labels)
        return record
    reason = f"{SEVERAL_LABELS} To learn such rows, tokenize with {advice}"
    if is_joined:
        reason += "; to take each cell as one label, with --no-multi-label"
    return Unreadable(record.id, f"{reason}.", record.origin, is_summed_up=True)


def _labels_of(cell: str, options: ReadOptions) -> list[str]:
    if options.multi_label is False and "\n" not in cell and cell != NO_LABELS:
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
