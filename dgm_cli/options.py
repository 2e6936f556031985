"""Declaring an option once, for the command line and for Python alike.

An option is a field of a dataclass, or a parameter of a command, whose default is an `option`:

    cost: float = option(1.0, POSITIVE, "The cost of a mistake.", flag="-C")

The command's flag and help, the Python keyword, the check of its value and the command that
training prints all come from that line. Nothing here loads numpy, so `--help` stays quick.
"""

import math
import operator
import os
import re
import reprlib
from collections.abc import Callable, Iterator, Mapping
from copy import copy
from dataclasses import dataclass, replace
from enum import StrEnum
from pathlib import Path
from typing import Any, Generic, Literal, TypeVar, cast

from dgm_cli.errors import UsageError
from dgm_cli.files import user_path

Value = TypeVar("Value", covariant=True)
Member = TypeVar("Member", bound=StrEnum)
Converted = TypeVar("Converted")
Default = TypeVar("Default")
Owner = TypeVar("Owner")

_SECONDS = {"s": 1, "m": 60, "h": 3_600, "d": 86_400, "w": 7 * 86_400, "y": 365 * 86_400}


class ArgumentError(UsageError, TypeError, ValueError):
    """Callers may also catch it as either of Python's own errors for a bad argument."""


def bad_argument(name: str, value: object, wanted: str) -> ArgumentError:
    return ArgumentError(f"{name} cannot be {reprlib.repr(value)}. Give {wanted}.")


class ValueType(Generic[Value]):
    """The values that an option takes."""

    command_line_type: Any = str  # what Typer converts the typed text to
    metavar: str | None = None  # stands for the value in `--help`, unless the option has its own

    def parse(self, typed: Any) -> object:
        """From that to what a Python caller would pass. Raises `ValueError` with advice."""
        return typed

    def check(self, name: str, value: object) -> Value:
        """A Python argument in the plain type that a model file holds, or an `ArgumentError`."""
        raise NotImplementedError

    def check_optional(self, name: str, value: object) -> Value | None:
        return None if value is None else self.check(name, value)

    def check_each(self, name: str, values: Any) -> Iterator[Value]:
        """Refuses at once what is not a collection, and a bad item when its turn comes."""
        items = None if isinstance(values, str | bytes) else _converted(iter, values)
        if items is None:
            raise bad_argument(name, values, "a list, even for one item")
        return (self.check(f"{name}[{place}]", item) for place, item in enumerate(items))

    def words(self, flag: str, value: Any) -> list[str]:
        """How to type this value on the command line."""
        return [flag, spell(value)]


class Flag(ValueType[bool]):
    command_line_type = bool

    def __init__(self, has_negative: bool = False) -> None:
        self.has_negative = has_negative  # whether there is a `--no-` form

    def check(self, name: str, value: object) -> bool:
        plain = _plain(value)
        if not isinstance(plain, int) or plain not in (0, 1):
            raise bad_argument(name, value, "True or False")
        return bool(plain)

    def words(self, flag: str, value: bool) -> list[str]:
        return [flag if value else flag.replace("--", "--no-")]


class Text(ValueType[str]):
    def check(self, name: str, value: object) -> str:
        if not isinstance(value, str):
            raise bad_argument(name, value, "a string")
        return str.__str__(value)  # `str` gives the name of some enums' members, not their value


class Texts(ValueType[tuple[str, ...]]):
    """A repeatable option. In Python, one string stands for a list of one."""

    command_line_type = list[str]

    def check(self, name: str, value: object) -> tuple[str, ...]:
        if isinstance(value, str):
            value = [value] if value else []
        return tuple(TEXT.check_each(name, value))

    def words(self, flag: str, value: tuple[str, ...]) -> list[str]:
        return [word for text in value for word in (flag, text)]


class PathText(ValueType[str]):
    def check(self, name: str, value: object) -> str:
        if not isinstance(value, str | bytes | os.PathLike) or "\0" in os.fsdecode(value):
            raise bad_argument(name, value, "a path, as a string or a Path")
        return TEXT.check(name, os.fsdecode(value))


class FilePath(ValueType[Path]):
    metavar = "FILE"

    def check(self, name: str, value: object) -> Path:
        return user_path(PATH_TEXT.check(name, value))


class ReadableFile(FilePath):
    command_line_type = Path  # so Typer refuses one that cannot be read


class Choice(ValueType[Member]):
    def __init__(self, members: type[Member]) -> None:
        self.members = self.command_line_type = members
        self.spellings: list[str] = list(members)

    def check(self, name: str, value: object) -> Member:
        if not isinstance(value, str) or value not in self.spellings:
            raise bad_argument(name, value, f"one of: {', '.join(self.members)}")
        return self.members(TEXT.check(name, value))


class WholeNumber(ValueType[int]):
    command_line_type, metavar = int, "N"

    def __init__(self, least: int, most: int | None = None) -> None:
        self.least, self.most = least, most

    def allows(self, number: int) -> bool:
        return self.least <= number and (self.most is None or number <= self.most)

    def check(self, name: str, value: object) -> int:
        number = _converted(operator.index, value)
        if number is None or not self.allows(number):
            end = "up" if self.most is None else f"to {self.most}"
            raise bad_argument(name, value, f"a whole number from {self.least} {end}")
        return number


class Number(ValueType[float]):
    metavar = "NUMBER"

    def __init__(
        self,
        description: str,
        least: float,
        most: float,
        excluded: tuple[float, ...] = (),
        takes_text: bool = True,
    ) -> None:
        self.description, self.least, self.most = description, least, most
        self.excluded = excluded  # ends of the range
        self.takes_text = takes_text  # whether Python may pass it as a string, such as "0.5"

    def allows(self, number: float) -> bool:
        return self.least <= number <= self.most and number not in self.excluded

    def parse(self, typed: str) -> float:
        number = _finite_number(typed)
        if not self.allows(number):
            raise ValueError(f"{typed} is out of range. Give {self.description}.")
        return number

    def check(self, name: str, value: object) -> float:
        is_convertible = self.takes_text or not isinstance(value, str)
        number = _converted(float, value) if is_convertible else None
        if number is None or not self.allows(number):
            raise bad_argument(name, value, self.description)
        return number


class Share(Number):
    """Typed as `0.95` or `95%`."""

    metavar = "SHARE"

    def __init__(self, description: str, excluded: tuple[float, ...] = ()) -> None:
        super().__init__(description, 0, 1, excluded, takes_text=False)

    def parse(self, typed: str) -> float:
        text = str(typed).strip()
        share = _finite_number(text[:-1]) / 100 if text.endswith("%") else _finite_number(text)
        if not self.allows(share):
            advice = f"Give {self.description}. A percentage needs its sign, as in 95%."
            raise ValueError(f"{typed} is out of range. {advice}")
        return share


class Duration(Number):
    """Seconds, typed as `90m`, `12h`, `2d` and the like."""

    metavar = "AGE"

    def parse(self, typed: str) -> float:
        match = re.fullmatch(r"(\d{1,9}(?:\.\d+)?) ?([smhdwy])|0", typed.strip().lower())
        if not match:
            raise ValueError(f"{typed!r} is no duration. Write it like 30m, 12h, 2d or 6w.")
        return float(match[1]) * _SECONDS[match[2]] if match[1] else 0.0


class DirichletPrior(ValueType[float | Path | Literal["auto"]]):
    """What `--alpha` takes: a number, `auto`, or a file with a number for each word."""

    metavar = "NUMBER|auto|FILE"

    def parse(self, typed: str) -> float | Path | Literal["auto"]:
        if typed == "auto":
            return "auto"
        number = _converted(float, typed)
        if number is None:
            if not os.path.exists(path := os.path.expanduser(typed)):
                raise UsageError(
                    f"--alpha {typed!r} is neither a number nor a file. Give one of those, or auto."
                )
            return Path(path)
        if not NON_NEGATIVE.allows(number):
            raise UsageError(f"--alpha cannot be {typed}. Give {NON_NEGATIVE.description}.")
        return number

    def check(self, name: str, value: object) -> float | Path | Literal["auto"]:
        if isinstance(value, os.PathLike):
            return PATH.check(name, value)
        if isinstance(value, str) and value == "auto":
            return "auto"
        number = copy(NON_NEGATIVE)
        number.description += ', or "auto", or the Path of a file'
        return number.check(name, value)


FLAG, ON_OR_OFF = Flag(), Flag(has_negative=True)
TEXT, TEXTS, PATH_TEXT, PATH = Text(), Texts(), PathText(), FilePath()
COUNT, COUNT_OR_ZERO = WholeNumber(1), WholeNumber(0)
POSITIVE = Number("a finite number above 0", 0, math.inf, excluded=(0, math.inf))
NON_NEGATIVE = Number("a finite number, 0 or more", 0, math.inf, excluded=(math.inf,))
SHARE = Share("a share from 0 to 1, such as 0.95")
DURATION = Duration("a number of seconds, 0 or more", 0, math.inf, takes_text=False)
DIRICHLET_PRIOR = DirichletPrior()


@dataclass(frozen=True)
class Option:
    default: Any
    values: ValueType[object]
    help: str  # if empty, `--help` leaves the option out
    metavar: str | None = None
    keyword: str = ""  # in Python; by default, the field's name
    flag: str = ""  # by default, made from the keyword
    short_flag: str = ""
    envvar: str | None = None
    panel: str | None = None  # its heading in `--help`; by default, its class's `help_panel`

    def __get__(self, instance: object, owner: type) -> Any:
        """This is how a dataclass learns the field's default."""
        return self.default

    def named(self, field: str, owner: object) -> "Option":
        """With the keyword, the flag and the panel filled in."""
        keyword, panel = self.keyword or field, self.panel or getattr(owner, "help_panel", None)
        flag = self.flag or "--" + keyword.replace("_", "-")
        return replace(self, keyword=keyword, flag=flag, panel=panel)


def option(
    default: Default, values: ValueType[object], help: str, metavar: str | None = None, **names: str
) -> Default:
    """An `Option` that type checkers take for its default, as with `dataclasses.field`."""
    return cast(Default, Option(default, values, help, metavar or values.metavar, **names))


def options_of(owner: type) -> dict[str, Option]:
    """The options that a dataclass declares, by field name."""
    fields = vars(owner).items()
    return {name: each.named(name, owner) for name, each in fields if isinstance(each, Option)}


def from_keywords(owner: type[Owner], keywords: Mapping[str, object]) -> Owner:
    """A dataclass with those of the keywords that are its options, checked. None leaves one out."""
    return owner(
        **{
            name: each.values.check(each.keyword, keywords[each.keyword])
            for name, each in options_of(owner).items()
            if keywords.get(each.keyword) is not None
        }
    )


def given_flags(options: object) -> dict[str, str]:
    """The flag of each option of a dataclass that is not at its default, by field name."""
    return {
        name: each.values.words(each.flag, vars(options)[name])[0]
        for name, each in options_of(type(options)).items()
        if vars(options)[name] != each.default
    }


DEFAULT_STORE = Path("dgm-store")

# These mean the same in every command that has them.
STORE = option(DEFAULT_STORE, PATH, "The count store.", "DIR", short_flag="-s", envvar="DGM_STORE")
SEED = option(0, COUNT_OR_ZERO, "Fixes every random choice.")
JOBS = option(None, COUNT, "Workers. Default: one for each core.", short_flag="-j")
CLUSTER = option(None, TEXT, "Work on the Dask cluster with this scheduler.", "ADDRESS")
STRICT = option(False, FLAG, "Fail on a record that cannot be read, rather than skip it.")
MIN_PROBABILITY = option(None, SHARE, "Below it, the verdict is `unsure`.", "P")
DRY_RUN = option(False, FLAG, "Print the moves, and make none.")


def spell(value: object) -> str:
    """A value as it is typed: `1` for 1.0, and `256,128` for a tuple."""
    if isinstance(value, tuple):
        return ",".join(map(spell, value))
    return repr(value).removesuffix(".0") if isinstance(value, float) else str(value)


def _plain(value: Any) -> Any:
    """Python's own form of a numpy scalar."""
    return value.item() if getattr(value, "shape", None) == () else value


def _converted(convert: Callable[[Any], Converted], value: object) -> Converted | None:
    if isinstance(_plain(value), bool):  # which Python would take for 0 or 1
        return None
    try:
        return convert(value)
    except (TypeError, ValueError, OverflowError):
        return None


def _finite_number(text: str) -> float:
    number = _converted(float, text)
    if number is None or not math.isfinite(number):
        raise ValueError(f"{text!r} is not a number.")
    return number
