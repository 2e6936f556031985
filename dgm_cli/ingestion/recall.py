"""Reading a file as the store read it, or its twin, before.

Options decide what a row is, so other options would make known rows look new. A store may hold
sheets of several shapes, so each way that it remembers is tried on the start of the file. The one
under which the store knows most of those rows wins.
"""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from dgm_cli.arrays.types import Array
from dgm_cli.errors import MissingError, UsageError
from dgm_cli.records import STDIN, Form, Layout, ReadSettings, Reporter, Source, SourceFile
from dgm_cli.sources.detection import is_named_as_sheet
from dgm_cli.sources.file_list import Listed
from dgm_cli.sources.headers import is_positional
from dgm_cli.sources.listing import is_named
from dgm_cli.sources.options import ReadOptions
from dgm_cli.sources.read_file import first_documents, holds_mail
from dgm_cli.store.document_table import FORMS
from dgm_cli.store.identity import DocumentKey, source_digest
from dgm_cli.store.readings import UsedSettings
from dgm_cli.store.snapshot import open_store

# Smaller shares of known rows can be chance: unrelated files have a few lines in common.
_TELLING_ROWS = 0.2
_TELLING_LINES = 0.5


class _Memory(NamedTuple):
    readings: list[UsedSettings]
    form: Form | None
    identities: Array  # sorted, of all but the mail; so are the digests
    digests: Array


class _Trial(NamedTuple):
    """How the start of a file reads with some settings."""

    settings: ReadSettings | None  # None for the options as they were given
    layout: Layout | None
    identities: Array
    digests: Array
    is_complete: bool  # whether it found the label and the id that it looked for


class Recall:
    """Completes the options given with those that the store remembers."""

    def __init__(
        self, store: Path, given: ReadOptions, reporter: Reporter, *, warn: bool = False
    ) -> None:
        self._store = store
        self._given = given
        self._reporter = reporter
        self._warn = warn  # of options that would add known rows again
        self._by_folder: dict[Source, ReadSettings | None] = {}
        self._told: set[tuple[Source, object]] = set()

    def applied_to(self, files: Iterable[Listed]) -> Iterator[Listed]:
        for file in files:
            if not isinstance(file, SourceFile) or file.maildir or not self._has_memory():
                yield file
            elif file.size is None:
                yield file._replace(recall=partial(self._settings_for, file))
            else:
                yield file._replace(settings=self._settings_for(file))

    def _has_memory(self) -> bool:
        return bool(self._memory.readings or len(self._memory.digests))

    @cached_property
    def _memory(self) -> _Memory:
        try:
            with open_store(self._store) as snapshot:
                roster, readings = snapshot.roster, snapshot.manifest.readings
        except MissingError:
            return _Memory([], None, np.empty(0, np.int64), np.empty(0, np.int64))
        form, rows = roster.any_form(), roster.forms != FORMS.index(Form.MAIL)
        usable = [r for r in readings if form is None or r.settings.table == (form is Form.TABLE)]
        return _Memory(
            usable, form, np.sort(roster.identities[rows]), np.sort(roster.digests[rows])
        )

    def _settings_for(self, file: SourceFile, head: bytes | None = None) -> ReadSettings | None:
        given = self._given
        may_double = self._warn and given.settings() != ReadSettings()
        if not (self._memory.readings or may_double):
            return None
        if given.table and self._memory.form not in (None, Form.TABLE):
            return None  # the store will refuse it
        # Of a folder of texts, which may be very many, the first stands for all.
        is_one_of_many = not (head is not None or is_named(file) or is_named_as_sheet(file.path))
        if is_one_of_many and file.source in self._by_folder:
            return self._by_folder[file.source]
        if not self._own(file) and holds_mail(file, given, head):
            return None  # even if it quotes a known sheet
        best = self._best(file, given, head)
        if best is None:
            return None
        if is_one_of_many and best.layout is None:
            self._by_folder[file.source] = best.settings
        if best.settings:
            self._note(file, best.settings)
        if may_double:
            self._warn_of_doubling(file, best, head)
        return best.settings

    def _best(self, file: SourceFile, given: ReadOptions, head: bytes | None) -> _Trial | None:
        best, most = None, (-1.0, False)
        for settings, needs_known_rows in self._candidates(file).items():
            for trial in _trials(file, given, settings, head):
                share = self._known(trial) / len(trial.digests)
                if share < (_TELLING_ROWS if trial.layout else _TELLING_LINES):
                    share = 0.0
                if (share or not needs_known_rows) and (share, trial.is_complete) > most:
                    best, most = trial, (share, trial.is_complete)
                if most == (1.0, True):
                    return best
        return best

    def _candidates(self, file: SourceFile) -> dict[ReadSettings | None, bool]:
        """In order of preference, and whether only known rows can show that it suits the file."""
        own = self._own(file)
        others = [used.settings for used in self._memory.readings if used.settings not in own]
        order: list[ReadSettings | None] = [way for way in own if way.has_options]
        order += [None] if len(order) < len(own) else []
        order += [way for way in others if way.has_options]
        candidates: dict[ReadSettings | None, bool] = {}
        for way in [*order, None, *own, *others]:
            if way is None:
                candidates.setdefault(None, False)
                continue
            for variant in _variants(way, is_own=way in own):
                candidates.setdefault(variant, way not in own and _fits_anything(variant))
        return candidates

    def _own(self, file: SourceFile) -> list[ReadSettings]:
        """How this very source was read. A pipe's past says nothing of what comes through next."""
        source = None if file.size is None else f"{source_digest(file.source):016x}"
        return [used.settings for used in self._memory.readings if source in used.sources]

    def _known(self, trial: _Trial) -> int:
        memory = self._memory
        same = _among(trial.identities, memory.identities) & _among(trial.digests, memory.digests)
        return int(np.count_nonzero(same))

    def _note(self, file: SourceFile, settings: ReadSettings) -> None:
        given = self._given.settings().as_options()
        added = [words for name, words in settings.as_options().items() if name not in given]
        if (added or not given) and self._is_news(file, settings):
            how = " ".join(added) or "the same columns"
            self._reporter.note(f"{file.path}: read as before, with {how}.")

    def _warn_of_doubling(self, file: SourceFile, chosen: _Trial, head: bytes | None) -> None:
        recognised = int(_among(chosen.identities, self._memory.identities).sum())
        if recognised == len(chosen.identities):
            return
        before = self._best(file, ReadOptions(needs_labels=True, sheet=self._given.sheet), head)
        known = self._known(before) if before else 0
        if before is None or known <= max(recognised, _TELLING_ROWS * len(before.digests)):
            return
        if self._is_news(file, "doubled"):
            name = "standard input" if file.path == STDIN else file.path
            self._reporter.warn(
                f"the store has {name} already, read with {_described(before)}. These options "
                "read it another way, so it is added again. If the store should not have both, "
                "`dgm forget` it with the options of the one to drop."
            )

    def _is_news(self, file: SourceFile, subject: object) -> bool:
        is_news = (file.source, subject) not in self._told
        self._told.add((file.source, subject))
        return is_news


def _fits_anything(way: ReadSettings) -> bool:
    """Any file has lines, any sheet a second column, and even prose can be read as CSV."""
    return way.layout is None or is_positional(way.layout) or way.input_format is not None


def _variants(way: ReadSettings, *, is_own: bool) -> list[ReadSettings]:
    """A sheet may since have been saved in another format, and a wrong encoding does not fail."""
    likely = replace(way, encoding=None, decimal_mark=way.decimal_mark if is_own else None)
    columns = replace(likely, input_format=None, delimiter=None, decimal_mark=None, sheet=None)
    return [likely, columns, way] if way.layout else [likely, way]


def _trials(
    file: SourceFile, given: ReadOptions, settings: ReadSettings | None, head: bytes | None
) -> Iterator[_Trial]:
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
        yield _Trial(None, found, identities, digests, is_labelled)
    elif settings.layout is None or found is None:
        if settings.layout is found:
            yield _Trial(settings, None, identities, digests, is_complete=True)
    elif _has_same_content(settings.layout, found, given):
        wanted = settings.layout
        has_label = bool(given.label_column) or found.label_column == wanted.label_column
        has_id = bool(given.id_column) or wanted.id_column in (None, found.id_column)
        settings = replace(
            settings,
            label_column=settings.label_column if has_label else None,
            id_column=settings.id_column if has_id else None,
        )
        is_complete = (has_label or file.source.label is not None) and has_id
        yield _Trial(settings, found, identities, digests, is_complete)
        if found.id_column and not (wanted.id_column or given.id_column):
            # The ids are new, or format 1 did not record that they were ignored.
            settings, found = replace(settings, id_column="none"), replace(found, id_column=None)
            yield _Trial(settings, found, digests, digests, is_complete)


def _has_same_content(wanted: Layout, found: Layout, given: ReadOptions) -> bool:
    if wanted.attribute_columns:  # `--table` takes every column, so they may differ
        return not set(wanted.attribute_columns).isdisjoint(found.attribute_columns)
    return bool(given.text_columns) or found.text_columns == wanted.text_columns


def _described(trial: _Trial) -> str:
    """The options that read a file in this way, whatever else the store remembers."""
    settings, layout = trial.settings or ReadSettings(), trial.layout
    if layout:
        settings = replace(
            settings, text_columns=layout.text_columns, id_column=layout.id_column or "none"
        )
    elif settings.lines is None and len(trial.digests) == 1:
        settings = replace(settings, lines=False)
    return " ".join(settings.as_options().values()) or "no options"


def _among(values: Array, ordered: Array) -> Array:
    return np.asarray(np.searchsorted(ordered, values, "right") > np.searchsorted(ordered, values))
