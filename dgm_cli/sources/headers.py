"""Which row of a sheet, if any, holds the names of its columns."""

from collections import Counter
from collections.abc import Iterable, Sequence

from dgm_cli.records import Layout
from dgm_cli.sources.names import column_name
from dgm_cli.sources.numbers import looks_numeric
from dgm_cli.sources.options import ReadOptions
from dgm_cli.sources.own_output import is_own_header
from dgm_cli.sources.rows import Row
from dgm_cli.sources.titles import title_and_body

# For each role, groups of names from the surest to the least sure.
LABEL_NAMES = (
    ("label", "标签", "標籤", "標簽", "ラベル"),
    ("labels", "class", "target", "类别", "類別", "分类", "分類"),
    ("category", "sentiment", "topic", "intent", "tag", "spam", "is_spam", "情感"),
)
TEXT_NAMES = (
    ("text", "文本", "テキスト"),
    (
        *("content", "body", "message", "review", "comment", "sentence", "document", "tweet"),
        *("sms", "内容", "內容", "正文", "评论", "評論", "评论内容", "評論內容", "短信", "本文"),
    ),
    ("description", "question", "title", "headline", "subject", "标题", "標題"),
)
ID_NAMES = (("id",),)
STANDARD_NAMES = {"label", "text", "id"}

_TITLE_ROWS = 30
_LONGEST_NAME = 200
_MISSING = {"na", "n/a", "#n/a", "nan", "null", "none", "unknown"}
_QUESTION_MARKS = ("?", "？")


def filled_rows(rows: Iterable[Row]) -> list[list[str]]:
    return [cells for _, cells in rows if not isinstance(cells, str) and any(map(str.strip, cells))]


def text_names(options: ReadOptions) -> set[str]:
    trained = options.trained_layout.text_columns if options.trained_layout else ()
    return _column_names(*options.text_columns, *trained).union(*TEXT_NAMES)


def find_named_header(rows: Sequence[list[str]], options: ReadOptions) -> tuple[int | None, int]:
    """The row near the top with the most names that we know, and how many it has."""
    for index, row in enumerate(rows[:_TITLE_ROWS]):
        if is_own_header(row):  # whatever the options, which are for the sheet that we were given
            return index, len(row)
    if options.column_names is False:
        return None, 0
    asked = _column_names(*options.named_columns)
    if not is_positional(options.trained_layout):
        asked.update(_columns(options.trained_layout))
    known = asked.union(*LABEL_NAMES, *TEXT_NAMES, *ID_NAMES)
    best, most, widest_above = None, 0, 0
    for index, row in enumerate(rows[:_TITLE_ROWS]):
        names = [column_name(cell) if len(cell) < _LONGEST_NAME else "" for cell in row]
        found = known.intersection(names)
        width = _filled_count(row)
        stands_out = len(found) > 1 or width > widest_above
        if len(found) > most and stands_out and _has_body(rows, index):
            # Labels such as `spam` and `question` are also names, but labels recur.
            surely = found & (asked | STANDARD_NAMES) and len(found) > 1
            below = [other for other in rows[index + 1 :] if other != row]
            if surely or _names_are_headings(
                row, [names.index(name) for name in found], below, asked
            ):
                best, most = index, len(found)
        widest_above = max(widest_above, width)
    return best, most


def first_full_row(rows: Sequence[list[str]]) -> int:
    """The first row below any titles and notes, which fill fewer cells than the data does."""
    usual = sorted(map(_filled_count, rows))[len(rows) // 2]
    for index, row in enumerate(rows[:_TITLE_ROWS]):
        # A data frame is exported with no name over its first column.
        if _filled_count(row) >= usual or (len(row) > 1 and _filled_count(row[1:]) == len(row) - 1):
            return index
    return 0


def looks_like_header(rows: Sequence[list[str]], table: bool) -> bool:
    """Whether the first row, in which we know no name, is unlike the rows below it."""
    if heading_rows(rows):
        return True
    columns = [(cell, rest) for cell, rest in columns_under(rows) if cell]
    over_numbers = [cell for cell, rest in columns if rest and all(map(looks_numeric, rest))]
    if any(not looks_numeric(cell) and any(map(str.isalpha, cell)) for cell in over_numbers):
        return table or not any(_is_wordy(cell) for cell, _ in columns)
    if any(looks_numeric(cell) or cell in rest for cell, rest in columns):
        return False
    # In a sheet of text: single short words, over labels that all recur and over longer texts.
    return table or (
        all(len(cell.encode()) <= 16 and " " not in cell for cell, _ in columns)
        and any(len(rest) >= 4 and min(Counter(rest).values()) > 1 for _, rest in columns)
        and any(sum(map(len, rest)) > 2 * len(cell) * len(rest) for cell, rest in columns)
    )


def heading_rows(rows: Sequence[list[str]]) -> int:
    """How many of the first rows can only be a header: none, one or two."""
    if _has_headings(rows):
        return 1
    is_pair = len(rows) > 2 and len(rows[0]) > 2  # a label and a text alone are too little to go by
    return 2 * (is_pair and all(_has_headings([row, *rows[2:]]) for row in rows[:2]))


def _has_headings(rows: Sequence[list[str]]) -> bool:
    """Whether some cell of the first row can only be a heading, and none looks like data."""
    columns = [(cell, rest) for cell, rest in columns_under(rows) if cell]
    if len(columns) < 2 or any(looks_numeric(cell) or cell in rest for cell, rest in columns):
        return False
    names = [column_name(cell) for cell, _ in columns if not _is_wordy(cell)]
    asks = any(cell.endswith(_QUESTION_MARKS) for cell, _ in columns)
    return (
        any(is_heading(*column) for column in columns)
        or (asks and len(columns) > 2 and any(map(_is_label_name, names)))  # however few the rows
        or names[:2] == ["v1", "v2"]  # as R and older Qualtrics number them
        or bool(title_and_body(names))
    )


def is_heading(cell: str, values: list[str]) -> bool:
    """Words over dates, numbers or ids; or a question, or a name for labels, over labels."""
    name = column_name(cell[:_LONGEST_NAME])
    if holds_figures(values):
        return any(map(str.isalpha, name)) and not _is_figure(name) and name not in _MISSING
    if len(values) < 4 or 2 * len(set(values)) > len(values):
        return False
    if cell.endswith(_QUESTION_MARKS):
        return not any(value.endswith(_QUESTION_MARKS) or _is_wordy(value) for value in values)
    return _is_label_name(name)


def holds_figures(values: list[str]) -> bool:
    return len(values) > 1 and all(map(_is_figure, values))


def columns_under(rows: Sequence[list[str]]) -> list[tuple[str, list[str]]]:
    """Each cell of the first row, with the filled cells below it."""
    first, *below = ([cell.strip() for cell in row] for row in rows)
    return [
        (cell, [row[i] for row in below if i < len(row) and row[i]]) for i, cell in enumerate(first)
    ]


def is_positional(layout: Layout | None) -> bool:
    """Whether the layout came from a sheet without a header, whose columns are 1, 2, 3."""
    names = _columns(layout)
    return bool(names) and all(name.isdecimal() and name != "0" for name in names)


def _has_body(rows: Sequence[list[str]], index: int) -> bool:
    """Whether rows of the same width follow this one. If not, it is unlikely to be a header."""
    fitting = sum(len(row) == len(rows[index]) for row in rows[index + 1 :])
    return fitting >= min(index, 3) or (index > 0 and _has_only_standard_names(rows[index]))


def _has_only_standard_names(row: list[str]) -> bool:
    return {"label", "text"} <= set(map(column_name, row)) <= {*STANDARD_NAMES, ""}


def _names_are_headings(
    row: list[str], known: list[int], below: list[list[str]], asked: set[str]
) -> bool:
    """Whether the known names in a row head columns, rather than being a label or a text."""
    if any(other[i] == row[i] for other in below for i in known if i < len(other)):
        return False
    names = {column_name(row[i]) for i in known}
    if len(names) > 1 or names & asked:
        return True
    if len(row) == 1:
        return names == {"text"} or all(len(other) == 1 for other in below[:2])
    if len(row) == 2 and known == [0] and not names & {"label", "id"}:
        return not _is_label_and_text(row, below)
    return bool(names & STANDARD_NAMES) or not any(map(_is_wordy, row))


def _is_label_and_text(row: list[str], below: list[list[str]]) -> bool:
    """`spam<TAB>call now` is a row, and so is `question<TAB>why` above other labels and texts."""
    name = column_name(row[0])
    if not any(name in group for group in TEXT_NAMES):
        return name == "spam" or " " in row[1].strip() or len(row[1]) > 20 or not row[1].isascii()
    pairs = [other for other in below if len(other) == 2] or [row]
    firsts, seconds = ("".join(column) for column in zip(*pairs, strict=True))
    return " " not in firsts and len(firsts) < len(seconds) and (len(pairs) > 1 or " " in seconds)


def _is_label_name(name: str) -> bool:
    """`spam` is more often a label than the name of their column."""
    return name != "spam" and any(name in group for group in LABEL_NAMES)


def _is_figure(cell: str) -> bool:
    """A number, a date, a time or a serial number: short, and at least a third digits."""
    return len(cell) <= 40 and 0 < 2 * sum(map(str.isdigit, cell)) >= sum(map(str.isalpha, cell))


def _is_wordy(cell: str) -> bool:
    return len(cell) > 30 or cell.strip().count(" ") > 2


def _columns(layout: Layout | None) -> list[str]:
    if layout is None:
        return []
    roles = filter(None, (layout.label_column, layout.id_column))
    return [*roles, *layout.text_columns, *layout.attribute_columns]


def _column_names(*written: str | None) -> set[str]:
    """The names among these, without positions: any row of data might hold a 1 and a 2."""
    return {column_name(name) for name in written if name and not name.isdecimal()}


def _filled_count(row: list[str]) -> int:
    return sum(1 for cell in row if cell.strip())
