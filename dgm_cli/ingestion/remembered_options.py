"""Reading a file with the options that the store remembers for it.

Reading options decide what a row is, so known rows that are read with other options look new. The
manifest therefore lists the settings that earlier files were read with. A store may hold sheets of
several shapes, and a sheet may have been renamed, so a file's settings are chosen by trying them:

1. `_candidates` lists the settings to try, in order of preference.
2. `_samples` reads the file's first rows with each.
3. `_best_sample` takes the one in which the store knows the largest share of the rows.
"""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from dgm_cli.arrays.types import Array
from dgm_cli.errors import MissingError, UsageError
from dgm_cli.labels import listed
from dgm_cli.records import STDIN, Form, Layout, ReadSettings, Reporter, Source, SourceFile, counted
from dgm_cli.sources.detection import is_named_as_sheet
from dgm_cli.sources.headers import is_positional
from dgm_cli.sources.listing import Listed, is_named
from dgm_cli.sources.options import ReadOptions
from dgm_cli.sources.read_file import first_documents, holds_mail
from dgm_cli.store.document_table import FORMS
from dgm_cli.store.identity import DocumentKey, in_sorted, source_digest
from dgm_cli.store.manifest import UsedSettings
from dgm_cli.store.snapshot import open_store

# A smaller share of known rows can be chance: unrelated files have a few lines in common.
_LEAST_KNOWN_ROWS = 0.2  # of a sheet
_LEAST_KNOWN_LINES = 0.5  # of a text file


class _Sample(NamedTuple):
    """The first rows of a file, as some settings read them."""

    settings: ReadSettings | None  # None for the given options alone
    layout: Layout | None  # None unless it is a sheet
    identities: Array
    digests: Array
    is_complete: bool  # whether the label column and the id column were found


class _Stored(NamedTuple):
    """What the store knows of its sheets and text files."""

    readings: list[UsedSettings]
    form: Form | None
    identities: Array  # sorted, as are the digests
    digests: Array

    def count_known(self, sample: _Sample) -> int:
        has_identity = in_sorted(sample.identities, self.identities)
        return int(np.count_nonzero(has_identity & in_sorted(sample.digests, self.digests)))


class RememberedOptions:
    """Completes the `given` options. With `adds_once`, warns if they would add known rows again."""

    def __init__(
        self, store: Path, given: ReadOptions, reporter: Reporter, *, adds_once: bool = False
    ) -> None:
        self._store = store
        self._given = given
        self._reporter = reporter
        self._may_add_twice = adds_once and given.settings() != ReadSettings()
        self._by_folder: dict[Source, ReadSettings | None] = {}
        self._reported: set[tuple[Source, object]] = set()

    def apply(self, files: Iterable[Listed]) -> Iterator[Listed]:
        """Give each file its settings. A pipe gets a function to call with its first bytes."""
        for file in files:
            if not isinstance(file, SourceFile) or file.maildir or not self._has_settings_to_try():
                yield file
            elif file.size is None:
                yield file._replace(choose_settings=partial(self._settings_for, file))
            else:
                yield file._replace(settings=self._settings_for(file))

    def _has_settings_to_try(self) -> bool:
        return bool(self._stored.readings or len(self._stored.digests))

    @cached_property
    def _stored(self) -> _Stored:
        """Loaded on first use, since a run over Maildirs or unchanged files never needs it."""
        try:
            with open_store(self._store) as snapshot:
                documents, readings = snapshot.documents, snapshot.manifest.readings
        except MissingError:
            return _Stored([], None, np.empty(0, np.int64), np.empty(0, np.int64))
        form, rows = documents.any_form(), documents.forms != FORMS.index(Form.MAIL)
        usable = [r for r in readings if form is None or r.settings.table == (form is Form.TABLE)]
        identities, digests = np.sort(documents.identities[rows]), np.sort(documents.digests[rows])
        return _Stored(usable, form, identities, digests)

    def _settings_for(self, file: SourceFile, head: bytes | None = None) -> ReadSettings | None:
        """None to read it with the given options alone. `head` is the start of a pipe."""
        given = self._given
        if not (self._stored.readings or self._may_add_twice):
            return None
        if given.table and self._stored.form not in (None, Form.TABLE):
            return None  # the store will refuse it
        # A folder may hold very many text files, so the first one decides for them all.
        is_one_of_many = not (head is not None or is_named(file) or is_named_as_sheet(file.path))
        if is_one_of_many and file.source in self._by_folder:
            return self._by_folder[file.source]
        if not self._settings_of_source(file) and holds_mail(file, given, head):
            return None  # a mail stays a mail, even if it quotes a known sheet
        best = self._best_sample(file, given, head)
        if best is None:
            return None
        if is_one_of_many and best.layout is None:
            self._by_folder[file.source] = best.settings
        if best.settings:
            self._note_options(file, best.settings)
            self._note_new_columns(file, best, head)
        if self._may_add_twice:
            self._warn_if_added_twice(file, best, head)
        return best.settings

    def _best_sample(
        self, file: SourceFile, given: ReadOptions, head: bytes | None
    ) -> _Sample | None:
        """Between equal shares of known rows, a complete sample wins, and then the earlier one."""
        best, best_score = None, (-1.0, False)
        for sample, needs_known_rows in self._trials(file, given, head):
            share = self._stored.count_known(sample) / len(sample.digests)
            if share < (_LEAST_KNOWN_ROWS if sample.layout else _LEAST_KNOWN_LINES):
                share = 0.0
            score = share, sample.is_complete
            if (share or not needs_known_rows) and score > best_score:
                best, best_score = sample, score
            if best_score == (1.0, True):
                break
        return best

    def _trials(
        self, file: SourceFile, given: ReadOptions, head: bytes | None
    ) -> Iterator[tuple[_Sample, bool]]:
        """Each candidate's samples. Where a title is detected, the text is tried without it too.

        That comes first if the store has only read it so, and otherwise it must find known rows.
        """
        layouts = (used.settings.layout for used in self._stored.readings)
        read = {layout.text_columns for layout in layouts if layout}
        for settings, needs_known_rows in self._candidates(file).items():
            for sample in _samples(file, given, settings, head):
                texts = sample.layout.text_columns if sample.layout else ()
                has_title = settings is None and len(texts) > 1 and not given.text_columns
                plain = _without_title(file, given, head) if has_title else None
                if (
                    plain
                    and plain.layout
                    and plain.layout.text_columns in read
                    and texts not in read
                ):
                    yield plain, False
                yield sample, needs_known_rows
                if plain:
                    yield plain, True

    def _candidates(self, file: SourceFile) -> dict[ReadSettings | None, bool]:
        """The settings to try, and for each whether it may win only by finding known rows.

        This source's own come before other sources', and options that the user gave before columns
        that were only detected. None stands for detecting anew.
        """
        own = self._settings_of_source(file)
        others = [used.settings for used in self._stored.readings if used.settings not in own]
        preferred: list[ReadSettings | None] = [each for each in own if each.has_options]
        if len(preferred) < len(own):  # this source has been read without options
            preferred.append(None)
        preferred += [each for each in others if each.has_options]
        candidates: dict[ReadSettings | None, bool] = {}
        for settings in [*preferred, None, *own, *others]:
            if settings is None:
                candidates.setdefault(None, False)
                continue
            for variant in _variants(settings, is_own=settings in own):
                candidates.setdefault(variant, settings not in own and _fits_any_file(variant))
        return candidates

    def _settings_of_source(self, file: SourceFile) -> list[ReadSettings]:
        """How this same path was read before. Not for a pipe, which may bring anything next."""
        source = None if file.size is None else f"{source_digest(file.source):016x}"
        return [used.settings for used in self._stored.readings if source in used.sources]

    def _note_options(self, file: SourceFile, settings: ReadSettings) -> None:
        given = self._given.settings().as_options()
        added = [words for name, words in settings.as_options().items() if name not in given]
        if (added or not given) and self._is_unreported(file, settings):
            how = " ".join(added) or "the same columns"
            self._reporter.note(f"{file.path}: read as before, with {how}.")

    def _note_new_columns(self, file: SourceFile, chosen: _Sample, head: bytes | None) -> None:
        """A remembered table keeps its attributes, since another one would make every row new."""
        if self._given.table or not (chosen.layout and chosen.layout.is_table):
            return
        every_column = replace(self._given, table=True).completed_by(chosen.settings)
        rows = first_documents(file, every_column, head)
        columns = rows[0].layout.attribute_columns if rows and rows[0].layout else ()
        new = tuple(name for name in columns if name not in chosen.layout.attribute_columns)
        if new and self._is_unreported(file, new):
            self._reporter.note(
                f"{file.path}: left out {counted(len(new), 'column')} that the stored table lacks: "
                f"{listed(new)}. --table takes every column, but then adds every row again."
            )

    def _warn_if_added_twice(self, file: SourceFile, chosen: _Sample, head: bytes | None) -> None:
        """Warn if the store would know more of the rows without the given options."""
        recognised = int(in_sorted(chosen.identities, self._stored.identities).sum())
        if recognised == len(chosen.identities):
            return
        no_options = ReadOptions(needs_labels=True, sheet=self._given.sheet)
        before = self._best_sample(file, no_options, head)
        known = self._stored.count_known(before) if before else 0
        if before is None or known <= max(recognised, _LEAST_KNOWN_ROWS * len(before.digests)):
            return
        if chosen.layout and before.layout == replace(chosen.layout, attribute_columns=()):
            return  # the stored rows are given their attributes
        if self._is_unreported(file, "added twice"):
            name = "standard input" if file.path == STDIN else file.path
            self._reporter.warn(
                f"the store has {name} already, read with {_options_for(before)}. These options "
                "read it another way, so it is added again. If the store should not have both, "
                "`dgm forget` it with the options of the one to drop."
            )

    def _is_unreported(self, file: SourceFile, subject: object) -> bool:
        """True once for each source, so that a folder of sheets gives one message."""
        is_first = (file.source, subject) not in self._reported
        self._reported.add((file.source, subject))
        return is_first


def _fits_any_file(settings: ReadSettings) -> bool:
    """Any file has lines, any sheet a second column, and even prose can be read as CSV."""
    layout = settings.layout
    return layout is None or is_positional(layout) or settings.input_format is not None


def _variants(settings: ReadSettings, *, is_own: bool) -> list[ReadSettings]:
    """The settings, preceded by looser ones for a file that has since been saved another way.

    The encoding is tried last, since a wrong one gives wrong text rather than an error.
    """
    mark = settings.decimal_mark if is_own else None
    any_encoding = replace(settings, encoding=None, decimal_mark=mark)
    any_format = replace(
        any_encoding, input_format=None, delimiter=None, decimal_mark=None, sheet=None
    )
    return [any_encoding, any_format, settings] if settings.layout else [any_encoding, settings]


def _samples(
    file: SourceFile, given: ReadOptions, settings: ReadSettings | None, head: bytes | None
) -> Iterator[_Sample]:
    """Nothing if the settings do not suit the file; two if its id column may be new."""
    try:
        options = given.completed_by(settings)
    except UsageError:  # the options given contradict these, and win
        return
    documents = first_documents(file, options, head)
    if not documents:
        return
    found = documents[0].layout
    identities = np.array([DocumentKey.of(document).identity for document in documents], np.int64)
    digests = np.array([document.digest for document in documents], np.int64)
    if settings is None:
        is_labelled = found is None or bool(found.label_column or file.label)
        yield _Sample(None, found, identities, digests, is_labelled)
    elif settings.layout is None or found is None:
        if settings.layout is found:  # a text file, as before
            yield _Sample(settings, None, identities, digests, is_complete=True)
    elif _has_same_columns(settings.layout, found, given):
        remembered = settings.layout
        has_label = bool(given.label_column) or found.label_column == remembered.label_column
        has_id = bool(given.id_column) or remembered.id_column in (None, found.id_column)
        settings = replace(
            settings,
            label_column=settings.label_column if has_label else None,
            id_column=settings.id_column if has_id else None,
        )
        is_complete = (has_label or file.source.label is not None) and has_id
        yield _Sample(settings, found, identities, digests, is_complete)
        if found.id_column and not (remembered.id_column or given.id_column):
            # Try without ids too: the column may be new, or format 1 lost `--id-column none`.
            settings, found = replace(settings, id_column="none"), replace(found, id_column=None)
            yield _Sample(settings, found, digests, digests, is_complete)


def _without_title(file: SourceFile, given: ReadOptions, head: bytes | None) -> _Sample | None:
    """With the one text column that dgm 1.0 detected, as a model of single texts still does."""
    sample = next(_samples(file, replace(given, trained_form=Form.ROW), None, head), None)
    return sample and sample._replace(settings=ReadSettings(sample.layout))


def _has_same_columns(remembered: Layout, found: Layout, given: ReadOptions) -> bool:
    if remembered.is_table:  # `--table` takes every column, so they may differ
        return not set(remembered.attribute_columns).isdisjoint(found.attribute_columns)
    return bool(given.text_columns) or found.text_columns == remembered.text_columns


def _options_for(sample: _Sample) -> str:
    """The options to type to read a file as this sample was read, whatever the store remembers."""
    settings, layout = sample.settings or ReadSettings(), sample.layout
    if layout:
        settings = replace(
            settings, text_columns=layout.text_columns, id_column=layout.id_column or "none"
        )
    elif settings.lines is None and len(sample.digests) == 1:
        settings = replace(settings, lines=False)
    return " ".join(settings.as_options().values()) or "no options"
