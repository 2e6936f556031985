"""What CSV, JSON and workbooks share: find the header and the columns, then batch the rows."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain, compress, islice

from dgm_cli.records import Notice, SourceFile, counted
from dgm_cli.sources.batches import BATCH_RECORDS, Batch, Caution, ready, slices
from dgm_cli.sources.columns import ColumnChooser, distinct_names, positional_names
from dgm_cli.sources.decoding import Note
from dgm_cli.sources.headers import (
    filled_rows,
    find_named_header,
    first_full_row,
    heading_rows,
    is_positional,
    looks_like_header,
)
from dgm_cli.sources.limits import COLUMN_LIMIT, FileFault
from dgm_cli.sources.numbers import detect_decimal_mark
from dgm_cli.sources.options import InputFormat, ReadOptions
from dgm_cli.sources.own_output import (
    SUGGESTED_COLUMNS,
    is_bare_suggestion,
    is_own_header,
    unguarded,
)
from dgm_cli.sources.rows import Row, Sheet
from dgm_cli.sources.run_on import RunOn
from dgm_cli.sources.subheaders import (
    later_labels_recur,
    opens_with_subheader,
    opens_with_units,
    survey_header_rows,
)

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
        sheet = describe_sheet(header, names, sample, delimiter, file, options, note)
        yield from _doubt_first_row(sample, sheet)
    else:
        is_tsv = file.input_format == InputFormat.TSV or (delimiter == "\t" and file.size is None)
        # We write TSV and workbooks without the guard.
        is_guarded = is_own_header(header) and delimiter is not None and not is_tsv
        header = unguarded(header) if is_guarded else header
        names = distinct_names(header)
        sheet = describe_sheet(header, names, sample, delimiter, file, options, note)
        sheet = replace(sheet, is_guarded=is_guarded)
        for subheader in _subheaders(sample, sheet, note):
            place, _ = rows.pop(_position(subheader, rows))
            if options.keep_columns:
                yield ready(sheet.placeholder(subheader, place))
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
    return Sheet(
        file, options, header, names, layout, delimiter, mark, RunOn.find(names, sample, layout)
    )


def batches_of(sheet: Sheet, rows: Sequence[Row]) -> Iterator[Batch]:
    for part in slices(rows, len(sheet.names)):
        yield Batch(partial(sheet.records, part), len(part))


def _split_header(
    rows: list[Row], delimiter: str | None, options: ReadOptions, note: Note
) -> tuple[list[str] | None, list[Row]]:
    sample = list(islice((cells for row in rows for cells in filled_rows([row])), HEADER_SAMPLE))
    is_undescribed = options.needs_labels and not options.describes_sheet
    if is_undescribed and delimiter == "\t" and all(map(is_bare_suggestion, sample)):
        return list(SUGGESTED_COLUMNS), rows
    start, _ = find_named_header(sample, options)
    if start is None and options.column_names is False:
        return None, rows
    if start is None and options.column_names is None and is_positional(options.trained_layout):
        return None, _without_header(rows, sample, note) if options.needs_labels else rows
    if start is None and survey_header_rows(sample):
        start = 0
    if start is None:
        start = first_full_row(sample)
        if not (options.column_names or looks_like_header(sample[start:], options.wants_table)):
            return None, rows
        if not (options.column_names or options.wants_table):
            note("took the first row as column names. If it is data, add --no-column-names.")
    if start:
        note(f"skipped {counted(start, 'row')} above the column names.")
    return sample[start], rows[_position(sample[start], rows) + 1 :]


def _without_header(rows: list[Row], sample: list[list[str]], note: Note) -> list[Row]:
    """For a store or a model that knows its columns by position, whatever they are called here."""
    count = survey_header_rows(sample) or heading_rows(sample)
    if not count:
        return rows
    note(
        f"skipped {counted(count, 'row')} of column names. If that is data, add --no-column-names."
    )
    return rows[_position(sample[count - 1], rows) + 1 :]


def _position(cells: list[str], rows: Sequence[Row]) -> int:
    return next(index for index, row in enumerate(rows) if row[1] is cells)


def _subheaders(sample: list[list[str]], sheet: Sheet, note: Note) -> list[list[str]]:
    """The first rows, if they are more of the header. Only those that are sure go unpredicted."""
    count = max(0, survey_header_rows([sheet.header, *sample[:2]]) - 1)
    if sheet.options.needs_labels and not count:
        if opens_with_units(sample, sheet.names, sheet.layout):
            note("skipped the row of units below the column names.")
            return sample[:1]
        count = opens_with_subheader(sample[:HEADER_SAMPLE], sheet.names, sheet.layout)
    if count:
        note(f"skipped {counted(count, 'more row')} of the header, below the column names.")
    return sample[:count]


def _doubt_first_row(sample: list[list[str]], sheet: Sheet) -> Iterator[Batch]:
    """A header that nothing gave away still shows as a class of one row."""
    options, column = sheet.options, sheet.layout.label_column
    is_learned = options.needs_labels and sheet.file.source.label is None
    if not (is_learned and column and options.column_names is None):
        return
    index = sheet.names.index(column)
    labels = ["".join(row[index : index + 1]).strip() for row in sample]
    if labels[0] and labels.count(labels[0]) == 1:
        message = (
            f"{sheet.file.path}: only the first row has the label {labels[0][:60]!r}. If that row "
            "names the columns, add --column-names; if it is data, --no-column-names."
        )
        if later_labels_recur(labels):
            yield ready(Caution(message))
        elif options.named_columns:  # by position, perhaps because we missed their names
            yield ready(Notice(message))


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
