"""The groups of options that several commands share: which model, and what to read."""

import os
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from dgm_cli.errors import UsageError
from dgm_cli.options import DEFAULT_STORE, FLAG, PATH, STORE, STRICT, TEXT, option
from dgm_cli.records import MODEL_NAME, Reporter
from dgm_cli.sources.listing import parse_sources
from dgm_cli.sources.options import Inputs, ReadOptions
from dgm_cli.store.senders import SENDERS_NAME

if TYPE_CHECKING:
    from dgm_cli.model.model import Model

_MODEL_HELP = "The model file. Default: STORE/model.joblib."


@dataclass(frozen=True)
class ModelLocation:
    store: Path = STORE
    model: Path | None = option(None, PATH, _MODEL_HELP, short_flag="-m", envvar="DGM_MODEL")

    @property
    def path(self) -> Path:
        return self.model or self.store / MODEL_NAME

    def load_if_any(self, reporter: Reporter) -> "Model | None":
        """None if the store has no model yet. One that was named must be there."""
        from dgm_cli.model.model import load_model

        return load_model(self.path, reporter) if self.model or self.path.exists() else None

    @property
    def senders_store(self) -> Path:
        """Whose sender rules apply: the store that was named, else the one that holds the model."""
        is_named = self.store != DEFAULT_STORE
        has_own = os.path.exists(self.path.parent / SENDERS_NAME)
        # A delivery agent may start us in a folder that we are not allowed to look into.
        is_default = os.path.exists(self.store) and not has_own
        return self.store if is_named or is_default else self.path.parent


@dataclass(frozen=True)
class Reading:
    help_panel = "Reading"

    sources: Annotated[
        list[str] | None,
        typer.Argument(metavar="[SOURCE]...", help="PATH, LABEL=PATH, or - for standard input."),
    ] = None
    files_from: str | None = option(
        None, TEXT, "Read more sources from this list; - is stdin.", "FILE"
    )
    null: bool = option(False, FLAG, "That list is from `find -print0`.", short_flag="-0")
    options: ReadOptions = field(default_factory=ReadOptions)
    strict: bool = STRICT

    @property
    def is_given(self) -> bool:
        return bool(self.sources or self.files_from)

    def warn_if_unused(self, reporter: Reporter) -> None:
        """For a run that reads no source."""
        if replace(self, strict=False) != Reading():
            reporter.warn("reading options have no effect without a source to read.")

    def refuse_without_source(self) -> None:
        if self != Reading():
            raise UsageError("reading options need a source to read. Name one, or leave them out.")

    def inputs(self, *, or_stdin: bool = True) -> Inputs:
        if not (self.is_given or self.null or or_stdin):
            return Inputs((), self.options, self.strict)
        sources = parse_sources(self.sources or (), self.files_from, self.null)
        return Inputs(tuple(sources), self.options, self.strict)
