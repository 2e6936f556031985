"""Which column of a sheet is the label, which the text, and which are attributes."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import chain

from dgm_cli.labels import label_key
from dgm_cli.records import Layout, SourceFile, counted
from dgm_cli.sources.column_sample import NEARLY_ALL, ColumnSample
from dgm_cli.sources.decoding import Note
from dgm_cli.sources.headers import ID_NAMES, LABEL_NAMES, TEXT_NAMES, is_positional
from dgm_cli.sources.limits import FileFault
from dgm_cli.sources.names import column_name
from dgm_cli.sources.options import ReadOptions
from dgm_cli.sources.own_output import added_columns
from dgm_cli.sources.run_on import spare_columns
from dgm_cli.sources.titles import lone_title, title_and_body

_FEWEST_TO_JUDGE = 20  # labelled rows
_PLURAL_NAMES = ("tags", "categories", "topics", "intents", "genres", "classes")  # of labels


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
        self._sample = ColumnSample(names, sample)
        self._spare = names[spare_columns(names, sample) or slice(0)]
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
        attributes = self._take_attributes()
        if not texts and set(trained.text_columns) <= set(self._free):
            texts = tuple(filter(self._take, trained.text_columns))
        key = key or self._take(trained.id_column) or self._take_known(ID_NAMES, "--id-column")
        label = label or self._take(trained.label_column) or self._take_known_label()
        self._set_aside_added_columns()
        guessed = False
        if options.wants_table:
            attributes = attributes or self._remaining_attributes(label)
        elif not texts:
            texts, guessed_label = self._find_text(label)
            label, guessed = label or guessed_label, bool(guessed_label)
            self._note_other_text(trained, texts)
            self._note_left_out(texts, label)
        if self._uses_label:
            self._check_label(label, guessed)
        return Layout(label, None if options.ignores_ids else key, texts, attributes)

    def _set_aside_added_columns(self) -> None:
        """The `text` that `--with-text` adds is as good as the column that it repeats."""
        added = set(added_columns(self._names))
        if not self._options.wants_table:
            added.discard("text")
            added.update(self._spare)
        elif self._options.table and (unused := [name for name in self._free if name in added]):
            self._note(
                f"left out {_first_few(unused)}, as dgm's own results. Rename any to use it."
            )
        self._free = [name for name in self._free if name not in added]

    def _trained_layout(self) -> Layout:
        """The model's columns, swapped if two unnamed ones come in the other order here."""
        trained = self._trained
        roles = [trained.label_column or "", *trained.text_columns]
        if self._options.named_columns or not sorted(roles) == list(self._names) == ["1", "2"]:
            return trained
        label, text = roles
        labels = set(map(label_key, self._options.trained_labels))
        as_trained, swapped = (
            sum(
                label_key(value) in labels for value in self._sample.values(name)[:_FEWEST_TO_JUDGE]
            )
            for name in roles
        )
        if swapped > as_trained or (not as_trained and self._sample.is_clearly_text(label, text)):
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
        names = LABEL_NAMES + (_PLURAL_NAMES,) * bool(self._options.multi_label)
        label = self._take_known(names, "--label-column")
        if label and label not in LABEL_NAMES[0] and len(self._free) > 1:
            self._note(f"took column {label!r} as the label. --label-column names another.")
        return label

    def _take_attributes(self) -> tuple[str, ...]:
        options = self._options
        if options.trained_form is None and options.attribute_columns:
            taken = tuple(
                self._take_named(n, "--attribute-column") for n in options.attribute_columns
            )
            if not options.label_column and (labels := set(taken) & set(LABEL_NAMES[0])):
                raise FileFault(
                    f"column {min(labels)!r} is the label, and cannot be an attribute too. "
                    "If it is not, name the label with --label-column."
                )
            return taken
        named = tuple(map(column_name, options.attribute_columns))
        if unused := [name for name in named if name not in self._trained.attribute_columns]:
            self._note(f"left out {_first_few(unused)}, which the model does not read.")
        return self._take_trained_attributes()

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
        if "" in self._names and self._sample.values(""):
            self._note("left out a column that has no name. Name it to make it an attribute.")
        return tuple(self._free)

    def _find_text(self, label: str | None) -> tuple[tuple[str, ...], str | None]:
        """The text columns, and the label column if it was guessed along with them."""
        # If the user joined several columns, one of them alone would give other predictions.
        trained = self._trained.text_columns
        has_title = title_and_body(trained) == trained
        missing = [name for name in trained if name not in self._names]
        if len(trained) > 1 and missing and not has_title:
            raise FileFault(
                f"lacks {_first_few(missing)}, which the model reads. "
                f"Add it, or name the text with --text-column. {self._its_columns()}"
            )
        # A model that has never seen a title is given none.
        if (has_title or self._options.trained_form is None) and (both := self._title_and_body()):
            return tuple(filter(self._take, both)), None
        body = self._take(trained[1]) if has_title else None
        if text := body or self._take_known(TEXT_NAMES, "--text-column"):
            return (text,), None
        filled = [name for name in self._free if self._sample.values(name)] or self._free
        if len(filled) == 1 and not self._sample.is_numeric(filled[0]):
            return (filled[0],), None
        if len(filled) == 2 and label is None and (pair := self._label_and_text(*filled)):
            return (pair[1],), pair[0]
        if text := self._take(lone_title(self._free)):
            return (text,), None
        raise FileFault(
            "has no text column that dgm knows. Name it with --text-column, "
            f"or use --table for attributes. {self._its_columns()}"
        )

    def _title_and_body(self) -> tuple[str, str] | None:
        """Not a `subject` that is a participant's number, nor a count of `comments`."""
        names = self._free
        for _ in range(3):
            pair = title_and_body(names)
            numeric = set(filter(self._sample.is_numeric, pair or ()))
            if not numeric:
                return None if pair is None or f"{pair[1]} (2)" in names else pair
            names = [name for name in names if name not in numeric]
        return None

    def _note_other_text(self, trained: Layout, texts: tuple[str, ...]) -> None:
        read = " and ".join(map(repr, texts))
        if not trained.text_columns:
            if len(texts) > 1 and self._options.needs_labels:
                self._note(f"read {read} together as the text. --text-column names others.")
        elif not texts[0].isdecimal() and not is_positional(trained):
            missing = [name for name in trained.text_columns if name not in texts]
            self._note(f"has no column {_first_few(missing)}; read {read} instead.")

    def _note_left_out(self, texts: tuple[str, ...], label: str | None) -> None:
        if not self._options.needs_labels:
            return
        known = set(chain(*TEXT_NAMES))
        unused = [name for name in self._free if name not in (*texts, label)]
        others = [name for name in unused if name in known or self._sample.is_prose(name)]
        if others:
            self._note(
                f"read {_first_few(texts)} but not {_first_few(others)}. "
                "Repeat --text-column for more."
            )
        if not self._spare and "" in self._names and self._sample.is_prose(""):
            self._note("left out a column of text that has no name. Name it to read it.")

    def _label_and_text(self, first: str, second: str) -> tuple[str, str] | None:
        """The label comes first, unless the first column is clearly the text."""
        if self._sample.is_clearly_text(first, second):
            first, second = second, first
        if self._sample.is_numeric(second) and second != "2":
            return None
        if (first, second) != ("1", "2"):
            self._note_roles(first, second)
        return first, second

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
        values = self._sample.values(label)
        if len(values) >= _FEWEST_TO_JUDGE and self._sample.distinct_share(label) > NEARLY_ALL:
            warning = (
                f"column {label!r} has {len(set(values)):,} distinct values in "
                f"{len(values):,} rows, so it may not be the label. Name that with --label-column."
            )
            if guessed:
                raise FileFault(warning)
            self._note(warning)

    def _its_columns(self) -> str:
        return f"Its columns are {_first_few([name for name in self._names if name])}."


def _first_few(names: Sequence[str]) -> str:
    shown = ", ".join(repr(name[:30]) for name in names[:8]) or "unnamed"
    return shown if len(names) <= 8 else f"{shown} and {len(names) - 8:,} more"
