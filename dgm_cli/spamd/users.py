"""Whose model and sender rules judge a mail, and whose store learns from it."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from dgm_cli.errors import DgmError, MissingError, UsageError
from dgm_cli.model.model import MODEL_FILE, Model, load_model
from dgm_cli.model.predict import encoder_of
from dgm_cli.records import MODEL_NAME, Document, Reporter
from dgm_cli.spamd.cache import FileCache
from dgm_cli.spamd.options import ServeOptions
from dgm_cli.spamd.protocol import RequestError, Status
from dgm_cli.store.senders import SENDERS_NAME, Senders, read_senders

_LONGEST_NAME = 255  # bytes, as of any file


class Filter(NamedTuple):
    """All that decides a user's verdicts."""

    model: Model
    senders: Sequence[Senders]  # the user's own first

    def senders_for(self, mail: Document) -> Senders | None:
        """The first whose rules cover this mail."""
        return next((each for each in self.senders if each.ruling(mail.headers or {})), None)


class Users:
    def __init__(
        self, model_path: Path, store: Path, options: ServeOptions, reporter: Reporter
    ) -> None:
        """The model and the store are the shared ones."""
        self._model_path, self._store, self._folder = model_path, store, options.users
        self._senders_path = store / SENDERS_NAME
        self._allows_tell, self._reporter = options.allow_tell, reporter
        self._shared = FileCache(reporter)
        self._own = FileCache(reporter, options.user_cache_bytes)

    def filter_of(self, user: str) -> Filter:
        """A user's own model comes with their own rules only; the shared one, with both sets."""
        own_store = self._own_store(user)
        try:
            if own_store is None:
                return self.shared_filter()
            model = self._own.get(own_store / MODEL_NAME, self._load_model)
            senders = self._own.get(own_store / SENDERS_NAME, _load_senders)
            model, shared_senders = (model, ()) if model else self.shared_filter()
            return Filter(model, [senders, *shared_senders] if senders else shared_senders)
        except DgmError as error:
            raise RequestError(Status.EX_UNAVAILABLE, str(error)) from error

    def shared_filter(self) -> Filter:
        model = self._shared.get(self._model_path, self._load_model)
        if model is None:
            raise MissingError(f"there is no model at {self._model_path}. {MODEL_FILE.remedy}")
        senders = self._shared.get(self._senders_path, _load_senders)
        return Filter(model, [senders] if senders else [])

    def pupil(self, user: str) -> tuple[Path, Model | None]:
        """The store that learns from this user, and the model that judges for them, if one does.

        One user's mail never goes into the store that the others share.
        """
        if not self._allows_tell:
            raise RequestError(Status.EX_UNAVAILABLE, "learning is off. Serve with --allow-tell.")
        store = self._own_store(user) if self._folder else self._store
        if store is None:
            raise RequestError(
                Status.EX_NOUSER,
                f"that is not the name of a store directly inside --users {self._folder}. Give "
                "`spamc -u` a name with no `/` or leading dot, which is no link to another place.",
            )
        try:
            return store, self.filter_of(user).model
        except RequestError:
            return store, None

    def _own_store(self, user: str) -> Path | None:
        """It need not exist. None unless the name stays within the folder of users."""
        is_plain = user[:1] not in ("", ".") and "/" not in user and user.isprintable()
        if not (self._folder and is_plain and len(os.fsencode(user)) <= _LONGEST_NAME):
            return None
        store = self._folder / user
        if not os.path.islink(store):
            return store
        target = Path(os.path.realpath(store))
        if Path(os.path.realpath(self._folder)) in target.parents:
            return target
        self._reporter.warn(
            f"the link {store} leads out of {self._folder}, so it is not followed. "
            "Move the store there, and link to it from its old place."
        )
        return None

    def _load_model(self, path: Path) -> Model:
        model = load_model(path, self._reporter, copy=True)
        if model.positive is None or model.form.is_tabular:
            raise UsageError(
                f"{path} is not a spam model of mail, which `dgm serve` needs. Train one on two "
                "labels, and if neither is `spam`, name it with --positive."
            )
        encoder_of(model, self._reporter)  # without which the model is of no use
        return model


def _load_senders(path: Path) -> Senders:
    return read_senders(path.parent)
