"""Which column of a sheet is the label, which the text, and which are attributes."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import chain

from dgm_cli.labels import label_key
from dgm_cli.records import Layout, SourceFile, counted
from dgm_cli.sources.decoding import Note
from dgm_cli.sources.headers import ID_NAMES, LABEL_NAMES, TEXT_NAMES, is_positional
from dgm_cli.sources.limits import FileFault
from dgm_cli.sources.names import column_name
from dgm_cli.sources.numbers import looks_numeric
from dgm_cli.sources.options import ReadOptions

_FEWEST_TO_JUDGE = 20  # labelled rows
_NEARLY_ALL = 0.9


def distinct_names(header: Sequence[str]) -> list[str]:
    """A repeated name gets a number, `score (2)`. A blank one stays blank."""
    seen: Counter[str] = Counter()
    names = []
    for name in map(column_name, header):
        seen[name] += 1
        names.append(f"{name} ({seen[name]})" if name and seen[name] > 1 else name)
    return names


def positional_names(width: int, options: ReadOptions) -> list[str]:
    """Without a header, columns are 1, 2, 3. A sheet to predict may lack the label's number."""
    names = [str(position) for position in range(1, width + 2)]
    layout = options.trained_layout
    if layout and is_positional(layout) and layout.label_column and not options.named_columns:
        used = (layout.label_column, *layout.text_columns, *layout.attribute_columns)
        if max(map(int, used)) == width + 1:
            return [name for name in names if name != layout.label_column]
    return names[:-1]


class ColumnChooser:
    """Options come first, then what the model remembers, then names, then what the cells hold."""

    def __init__(
        self,
        names: Sequence[str],
        sample: Sequence[list[str]],
        options: ReadOptions,
        file: SourceFile,
        note: Note,
    ) -> None:
        self._names = names
        self._positions = {name: index for index, name in enumerate(names)}
        self._sample = sample
        self._options = options
        self._trained = options.trained_layout or Layout()
        self._uses_label = options.needs_labels and file.source.label is None
        self._lacks_label = options.needs_labels and file.label is None
        self._note = note
        self._free = [name for name in names if name]  # columns that have no role yet

    def choose(self) -> Layout:
        options, trained = self._options, self._trained_layout()
        texts = tuple(self._take_named(name, "--text-column") for name in options.text_columns)
        label = options.label_column and self._take_named_label(options.label_column)
        asked_key = None if options.ignores_ids else options.id_column
        key = asked_key and self._take_named(asked_key, "--id-column")
        attributes = self._take_trained_attributes()
        if not texts and set(trained.text_columns) <= set(self._free):
            texts = tuple(filter(self._take, trained.text_columns))
        key = key or self._take(trained.id_column) or self._take_known(ID_NAMES, "--id-column")
        label = label or self._take(trained.label_column) or self._take_known_label()
        guessed = False
        if options.wants_table:
            attributes = attributes or self._remaining_attributes(label)
        elif not texts:
            texts, guessed_label = self._find_text(label)
            label, guessed = label or guessed_label, bool(guessed_label)
            if trained.text_columns and not texts[0].isdecimal() and not is_positional(trained):
                self._note(f"has no column {trained.text_columns[0]!r}; read {texts[0]!r} instead.")
        if self._uses_label:
            self._check_label(label, guessed)
        return Layout(label, None if options.ignores_ids else key, texts, attributes)

    def _trained_layout(self) -> Layout:
        """The model's columns, swapped if two unnamed ones come in the other order here."""
        trained = self._trained
        roles = [trained.label_column or "", *trained.text_columns]
        if self._options.named_columns or not sorted(roles) == list(self._names) == ["1", "2"]:
            return trained
        label, text = roles
        labels = set(map(label_key, self._options.trained_labels))
        as_trained, swapped = (
            sum(label_key(value) in labels for value in self._values(name)[:_FEWEST_TO_JUDGE])
            for name in roles
        )
        if swapped > as_trained or (not as_trained and self._is_clearly_text(label, text)):
            self._note_roles(text, label)
            return replace(trained, label_column=text, text_columns=(label,))
        return trained

    def _take(self, name: str | None) -> str | None:
        if name is None or name not in self._free:
            return None
        self._free.remove(name)
        return name

    def _take_named(self, written: str, option: str) -> str:
        name = column_name(written)
        if name not in self._names and name.isdecimal() and len(name) < 10:
            name = "".join(self._names[int(name) - 1 : int(name)])
        if not name or name not in self._names:
            raise FileFault(f"has no column {written!r} for {option}. {self._its_columns()}")
        if not self._take(name):
            raise FileFault(f"column {name!r} is given two roles. Name another for {option}.")
        return name

    def _take_named_label(self, written: str) -> str | None:
        if self._options.needs_labels or column_name(written) in self._names:
            return self._take_named(written, "--label-column")
        return None

    def _take_known(self, groups: Sequence[Sequence[str]], option: str) -> str | None:
        for group in groups:
            found = [name for name in self._free if name in group]
            if found and f"{found[0]} (2)" in self._free:
                found.append(f"{found[0]} (2)")
            if len(found) > 1:
                joining = ", or repeat it to join them" * (groups is TEXT_NAMES)
                raise FileFault(
                    f"has both {found[0]!r} and {found[1]!r}. Choose with {option}{joining}."
                )
            if found:
                return self._take(found[0])
        return None

    def _take_known_label(self) -> str | None:
        if not self._uses_label:  # it must still not be mistaken for the text or an attribute
            return next(filter(None, map(self._take, chain(*LABEL_NAMES[:2]))), None)
        label = self._take_known(LABEL_NAMES, "--label-column")
        if label and label not in LABEL_NAMES[0] and len(self._free) > 1:
            self._note(f"took column {label!r} as the label. --label-column names another.")
        return label

    def _take_trained_attributes(self) -> tuple[str, ...]:
        wanted = self._trained.attribute_columns
        present = set(self._free)
        if missing := [name for name in wanted if name not in present]:
            raise FileFault(
                f"lacks {counted(len(missing), 'column')} that the model was trained on: "
                f"{_first_few(missing)}. {self._its_columns()}"
            )
        present.difference_update(wanted)
        self._free = [name for name in self._free if name in present]
        return wanted

    def _remaining_attributes(self, label: str | None) -> tuple[str, ...]:
        if self._lacks_label and label is None:
            raise FileFault(
                f"has no label column. Name it with --label-column. {self._its_columns()}"
            )
        if not self._free:
            raise FileFault(f"has no column to be an attribute. {self._its_columns()}")
        if "" in self._names and self._values(""):
            self._note("left out a column that has no name. Name it to make it an attribute.")
        return tuple(self._free)

    def _find_text(self, label: str | None) -> tuple[tuple[str, ...], str | None]:
        """The text columns, and the label column if it was guessed along with them."""
        # If the model joins several columns, one of them alone would give other predictions.
        trained = self._trained.text_columns
        if len(trained) > 1 and (missing := [n for n in trained if n not in self._names]):
            raise FileFault(
                f"lacks {_first_few(missing)}, which the model reads. "
                f"Add it, or name the text with --text-column. {self._its_columns()}"
            )
        if text := self._take_known(TEXT_NAMES, "--text-column"):
            others = [name for name in self._free if any(name in group for group in TEXT_NAMES)]
            if others and self._options.needs_labels:
                self._note(
                    f"read {text!r} but not {_first_few(others)}. Repeat --text-column for more."
                )
            return (text,), None
        filled = [name for name in self._free if self._values(name)] or self._free
        if len(filled) == 1 and not self._is_numeric(filled[0]):
            return (filled[0],), None
        if len(filled) == 2 and label is None and (pair := self._label_and_text(*filled)):
            return (pair[1],), pair[0]
        raise FileFault(
            "has no text column that dgm knows. Name it with --text-column, "
            f"or use --table for attributes. {self._its_columns()}"
        )

    def _label_and_text(self, first: str, second: str) -> tuple[str, str] | None:
        """The label comes first, unless the first column is clearly the text."""
        if self._is_clearly_text(first, second):
            first, second = second, first
        if self._is_numeric(second) and second != "2":
            return None
        if (first, second) != ("1", "2"):
            self._note_roles(first, second)
        return first, second

    def _is_clearly_text(self, name: str, other: str) -> bool:
        length, other_length = self._mean_length(name), self._mean_length(other)
        much_longer = length > max(8 if self._is_numeric(other) else 30, 2 * other_length)
        more_varied = (
            self._distinct_share(name) > _NEARLY_ALL and self._distinct_share(other) <= 0.5
        )
        return much_longer or (more_varied and length > other_length)

    def _note_roles(self, label: str, text: str) -> None:
        self._note(
            f"took column {label!r} as the label and {text!r} as the text. "
            "--label-column and --text-column name others."
        )

    def _check_label(self, label: str | None, guessed: bool) -> None:
        if label is None:
            if self._lacks_label and self._free and len(self._names) > 1:
                self._note(
                    f"has no label column. Name it with --label-column. {self._its_columns()}"
                )
            return
        values = self._values(label)
        if len(values) >= _FEWEST_TO_JUDGE and self._distinct_share(label) > _NEARLY_ALL:
            warning = (
                f"column {label!r} has {len(set(values)):,} distinct values in "
                f"{len(values):,} rows, so it may not be the label. Name that with --label-column."
            )
            if guessed:
                raise FileFault(warning)
            self._note(warning)

    def _values(self, name: str) -> list[str]:
        index = self._positions[name]
        return [value for row in self._sample if index < len(row) and (value := row[index].strip())]

    def _is_numeric(self, name: str) -> bool:
        values = self._values(name)
        return bool(values) and all(map(looks_numeric, values))

    def _mean_length(self, name: str) -> float:
        values = self._values(name)
        return sum(map(len, values)) / (len(values) or 1)

    def _distinct_share(self, name: str) -> float:
        values = self._values(name)
        return len(set(values)) / (len(values) or 1)

    def _its_columns(self) -> str:
        return f"Its columns are {_first_few([name for name in self._names if name])}."


def _first_few(names: Sequence[str]) -> str:
    shown = ", ".join(repr(name[:30]) for name in names[:8]) or "unnamed"
    return shown if len(names) <= 8 else f"{shown} and {len(names) - 8:,} more"
