"""TELL: adding a mail to a store under the label that its user gives it, or forgetting it.

The store has the change on disk before the client hears of it. The model has it once trained again.
"""

from dataclasses import replace
from pathlib import Path

from dgm_cli.errors import DataError
from dgm_cli.ingestion.forget import forget
from dgm_cli.ingestion.tokenize import tokenize
from dgm_cli.labels import HAM, SPAM, listed, match_label
from dgm_cli.mail.marking import read_to_mark
from dgm_cli.model.model import Model
from dgm_cli.records import STDIN, Reporter, Source
from dgm_cli.sources.options import InputFormat, Inputs, ReadOptions
from dgm_cli.spamd.protocol import Request, malformed, success_reply
from dgm_cli.spamd.spool import Spool
from dgm_cli.store.deduplication import Outcome
from dgm_cli.store.manifest import manifest_if_any
from dgm_cli.store.transaction import change_store

_LOCAL = "local"  # `remote` means a report to some public service, which dgm never makes


def tell(
    request: Request, spool: Spool, store: Path, model: Model | None, reporter: Reporter
) -> bytes:
    """Call it in a process of its own, since the mail becomes standard input.

    `model` is the one that judges this user's mail, if there is one yet.
    """
    sets, removes = (_LOCAL in request.headers.get(name, "").lower() for name in ("set", "remove"))
    if sets and removes:
        raise malformed("TELL cannot both set and remove a mail")
    if not (sets or removes):
        return success_reply({})
    _check_mail(spool.read())
    spool.become_standard_input()  # where `tokenize` expects a mail that its user hands over
    if removes:
        is_forgotten = manifest_if_any(store).segments and forget(store, _mail(), reporter=reporter)
        return success_reply({"DidRemove": _LOCAL} if is_forgotten else {})

    label = _label(request, store, model)
    if model:
        _analyse_as(model, store)
    outcomes = tokenize(_mail(label), store, confirmed=True, reporter=reporter).outcomes
    is_news = outcomes[Outcome.ADDED] or outcomes[Outcome.RELABELLED]
    return success_reply({"DidSet": _LOCAL} if is_news else {})


def _check_mail(raw: bytes) -> None:
    if not raw.strip():
        raise DataError("the mail is empty. Check the client.")
    read_to_mark(raw)  # what could not be judged is not learned either


def _mail(label: str | None = None) -> Inputs:
    return Inputs((Source(STDIN, label),), ReadOptions(input_format=InputFormat.MAIL), strict=True)


def _label(request: Request, store: Path, model: Model | None) -> str:
    """As the model spells it, since a third label would leave no spam model to train."""
    kind = request.headers.get("message-class", "").lower()
    if kind not in (SPAM, HAM):
        raise malformed("TELL needs a Message-class of spam or ham")
    label = kind
    if model:
        label = next(each for each in model.labels if (each == model.positive) == (kind == SPAM))
    known = manifest_if_any(store).labels
    if len(known) > 1 and not match_label(label, known):
        raise DataError(
            f"the store {store} has the labels {listed(known)}, and no {label!r}. "
            "Train a spam model from it, so that dgm knows which of them is spam."
        )
    return label


def _analyse_as(model: Model, store: Path) -> None:
    """A new store takes the shared model's analysis options, without which `--base` refuses it."""
    if manifest_if_any(store).analysis is None:
        with change_store(store, create=True) as transaction:
            analysis = transaction.manifest.analysis or model.analysis
            transaction.manifest = replace(transaction.manifest, analysis=analysis)
            transaction.commit(transaction.read_documents())
