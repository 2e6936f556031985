"""What CSV, JSON and workbooks share: find the header and the columns, then batch the rows."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import chain, compress, islice

from dgm_cli.records import SourceFile, counted
from dgm_cli.sources.batches import BATCH_RECORDS, Batch, ready, slices
from dgm_cli.sources.columns import ColumnChooser, distinct_names, positional_names
from dgm_cli.sources.decoding import Note
from dgm_cli.sources.headers import (
    filled_rows,
    find_named_header,
    first_full_row,
    is_positional,
    looks_like_header,
)
from dgm_cli.sources.limits import COLUMN_LIMIT, FileFault
from dgm_cli.sources.numbers import detect_decimal_mark, looks_numeric
from dgm_cli.sources.options import ReadOptions
from dgm_cli.sources.rows import Row, Sheet

HEADER_SAMPLE = 200  # rows


def read_rows(
    parts: Iterable[list[Row]],
    delimiter: str | None,
    file: SourceFile,
    options: ReadOptions,
    note: Note,
) -> Iterator[Batch]:
    """Find the header and the columns' roles in the first rows, then pass the rest on."""
    supply = iter(parts)
    rows = next((part for part in supply if filled_rows(part[:1]) or filled_rows(part)), [])
    if not rows:
        return
    header, rows = _split_header(rows, delimiter, options, note)
    sample = filled_rows(rows[:BATCH_RECORDS])
    if header is None:
        wants_label = options.needs_labels and file.label is None
        width = _usual_width(sample, delimiter, not (wants_label or options.describes_sheet))
        header = names = positional_names(width, options)
    else:
        names = distinct_names(header)
    sheet = describe_sheet(header, names, sample, delimiter, file, options, note)
    if options.needs_labels and header is not names and _opens_with_units(sample, sheet):
        note("skipped the row of units below the column names.")
        rows = [row for row in rows if row[1] is not sample[0]]
    if options.keep_columns and not sample:
        yield ready(sheet.placeholder())
    for part in chain([rows], supply):
        yield from batches_of(sheet, part)


def describe_sheet(
    header: list[str],
    names: list[str],
    sample: Sequence[list[str]],
    delimiter: str | None,
    file: SourceFile,
    options: ReadOptions,
    note: Note,
) -> Sheet:
    if len(names) > COLUMN_LIMIT:
        raise FileFault(f"has more than {COLUMN_LIMIT:,} columns. Write wide data as LIBSVM.")
    layout = ColumnChooser(names, sample, options, file, note).choose()
    mark = None
    if layout.attribute_columns and delimiter:
        wanted = set(layout.attribute_columns)
        used = [name in wanted for name in names]
        mark = detect_decimal_mark(cell for row in sample[:1000] for cell in compress(row, used))
    return Sheet(file, options, header, names, layout, delimiter, mark)


def batches_of(sheet: Sheet, rows: Sequence[Row]) -> Iterator[Batch]:
    for part in slices(rows, len(sheet.names)):
        yield Batch(partial(sheet.records, part), len(part))


def _split_header(
    rows: list[Row], delimiter: str | None, options: ReadOptions, note: Note
) -> tuple[list[str] | None, list[Row]]:
    sample = list(islice((cells for row in rows for cells in filled_rows([row])), HEADER_SAMPLE))
    start, _ = find_named_header(sample, options)
    if start is None:
        if options.column_names is False or (
            options.column_names is None and is_positional(options.trained_layout)
        ):
            return None, rows
        start = first_full_row(sample)
        if not (options.column_names or looks_like_header(sample[start:], options.wants_table)):
            return None, rows
        if not (options.column_names or options.wants_table):
            note("took the first row as column names. If it is data, add --no-column-names.")
    if start:
        note(f"skipped {counted(start, 'row')} above the column names.")
    position = next(index for index, (_, cells) in enumerate(rows) if cells is sample[start])
    return sample[start], rows[position + 1 :]


def _opens_with_units(sample: Sequence[list[str]], sheet: Sheet) -> bool:
    """Whether a table's first row has no label, and words over every column of numbers."""
    if len(sample) < 2 or not (sheet.layout.attribute_columns and sheet.layout.label_column):
        return False
    first, second = (
        dict(zip(sheet.names, map(str.strip, row), strict=False)) for row in sample[:2]
    )
    return (
        first.get(sheet.layout.label_column, "") in ("", "-")
        and not any(map(looks_numeric, first.values()))
        and any(first.get(name) and looks_numeric(cell) for name, cell in second.items())
    )


def _usual_width(sample: Sequence[list[str]], delimiter: str | None, bare_text: bool) -> int:
    """How many columns a sheet without a header has. `bare_text` allows text with no label."""
    widths = Counter(map(len, sample))
    if delimiter == "\t" and widths[2] * 10 >= len(sample):  # the rest have tabs in their text
        return 2
    spaced = all(cell.startswith(" ") for row in sample for cell in row[1:2])
    varied = len({row[0] for row in sample}) * 2 > len(sample)
    if bare_text and delimiter == "," and spaced and varied:  # the commas of prose
        return 1
    return max(widths, key=widths.__getitem__)
