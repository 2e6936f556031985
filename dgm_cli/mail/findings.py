"""What `status` has found, and the commands that it recommends."""

import shlex
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import Any, NamedTuple

from dgm_cli.errors import DgmError
from dgm_cli.labels import SPAM, label_key
from dgm_cli.maildir.siblings import sibling_account
from dgm_cli.model.model import Model
from dgm_cli.store.document_table import DocumentTable

DAY = 86_400  # seconds


class Learned(NamedTuple):
    """What the store holds."""

    counts: dict[str, int]  # by label
    labels: tuple[str, ...]  # as `documents` numbers them
    documents: DocumentTable
    updated: float

    def label_of(self, digest: int) -> str | None:
        numbers = self.documents.labels[self.documents.digests == digest]
        return self.labels[numbers[0]] if len(numbers) and numbers[0] >= 0 else None


@dataclass
class Findings:
    maildir: Path | None
    in_store: str  # the option that names the store, unless it is the default
    in_model: str
    facts: dict[str, Any] = field(default_factory=dict)
    problems: list[str] = field(default_factory=list)  # each says what to do
    advice: list[str] = field(default_factory=list)  # which can wait

    @property
    def typed_maildir(self) -> str:
        return shlex.quote(str(self.maildir)) if self.maildir else "~/Maildir"

    @property
    def tokenize(self) -> str:
        siblings = self.maildir and sibling_account(self.maildir)
        account = shlex.quote(str(siblings)) if siblings else self.typed_maildir
        return f"dgm tokenize --account {account}{self.in_store}"

    def train(self, like: Model | None = None) -> str:
        """With those options of `like` that decide what kind of model it is."""
        words = ["dgm", like.recipe.method.command if like else "train-nb"]
        if like and like.positive and label_key(like.positive) != SPAM:
            words += ["--positive", like.positive]
        if like and like.base:
            words += ["--base", like.base.path]
        return shlex.join(words) + self.in_store + self.in_model

    def trial_sort(self, model: Model) -> str:
        route = "" if model.positive else " --route LABEL=FOLDER"
        return f"dgm sort {self.typed_maildir}{self.in_store}{self.in_model}{route} --dry-run"

    @contextmanager
    def noting_damage(self) -> Iterator[None]:
        """So that one part that cannot be read does not hide the state of the others."""
        try:
            yield
        except DgmError as error:
            self.problems.append(str(error)[:1].upper() + str(error)[1:])
        except OSError as error:
            self.problems.append(
                f"Cannot read {error.filename}: {error.strerror}. Check its permissions."
            )


def trained_at(model: Model) -> float:
    """When its file was written."""
    assert model.origin
    return model.origin.modified / 1e9


def iso_date(seconds: float) -> str:
    return datetime.fromtimestamp(seconds).astimezone().isoformat(timespec="seconds")
