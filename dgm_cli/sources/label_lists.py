"""A list of labels that another program has printed into one cell."""

import ast
import json
import re
import warnings
from contextlib import suppress

from dgm_cli.sources.limits import FileFault
from dgm_cli.sources.names import valid_text

_QUOTED = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
_MISSING = ("nan", "NaN", "None", "null", "NULL", "<NA>")
_BARE = rf"-?[0-9]++(?:\.[0-9]*+)?+|[Tt]rue|[Ff]alse|{'|'.join(_MISSING)}"
_ITEM = rf"(?:np\.\w++\()?+({_QUOTED}|{_BARE})\)?"
_ITEMS = rf"(?:\s*+{_ITEM}\s*+,?+)"
# A list, a set or a tuple as Python prints it, a JSON list, or a numpy array, which has no commas.
_LIST = re.compile(
    rf"\[{_ITEMS}*+\s*+\]|(?:frozenset\()?\{{(?=['\"]){_ITEMS}++\}}\)?|\((?=['\"]){_ITEMS}++\)?"
    r"|(?:frozen)?set\(\)"
)
_LOOSE_ITEM = rf"\s*+({_QUOTED}|[^,]++)"


def printed_list(cell: str) -> list[str] | None:
    """The items, if the cell is a list beyond doubt."""
    return _items(_ITEM, cell) if cell[0] in "[({sf" and _LIST.fullmatch(cell) else None


def bracketed_list(cell: str) -> list[str] | None:
    """The items of `[a, b]` as Spark prints it, `{a,"b c"}` as PostgreSQL does, or `()`."""
    if cell != "()" and cell[0] + cell[-1] not in ("[]", "{}"):
        return None
    if cell[1:].lstrip().startswith(("{", "[")):
        raise FileFault(f"its label {cell[:60]!r} is a nested list. Write a list of the names.")
    return _items(_LOOSE_ITEM, cell[1:-1])


def _items(pattern: str, text: str) -> list[str]:
    return [_unquoted(item) for item in re.findall(pattern, text) if item not in _MISSING]


def _unquoted(item: str) -> str:
    if not re.fullmatch(_QUOTED, item):
        return item
    if "\\" in item:
        with suppress(ValueError, SyntaxError), warnings.catch_warnings(action="ignore"):
            return valid_text(json.loads(item) if item[0] == '"' else ast.literal_eval(item))
    return item[1:-1]
