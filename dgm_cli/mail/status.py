"""`dgm status`: whether the store and the model are there, sound and in step with each other."""

import os
import shlex
import time
from pathlib import Path

from dgm_cli.errors import MissingError
from dgm_cli.labels import label_key, listed
from dgm_cli.mail.findings import DAY, Findings, Learned, iso_date, trained_at
from dgm_cli.mail.sorting_status import examine_sorting
from dgm_cli.maildir.folders import require_maildir
from dgm_cli.model.cutoffs import cutoffs_of
from dgm_cli.model.describe import describe_model
from dgm_cli.model.model import Model, load_model
from dgm_cli.options import DEFAULT_STORE
from dgm_cli.records import MODEL_NAME, Reporter, counted
from dgm_cli.store.manifest import MANIFEST_NAME
from dgm_cli.store.senders import Rule, read_senders
from dgm_cli.store.snapshot import open_store

# A model is well behind when a label has changed by this share and this many documents.
_WELL_BEHIND, _FEWEST_CHANGES = 0.2, 20
_LONGEST_LAG = 30 * DAY
_MODEL_FACTS = (
    "recipe",
    "classes",
    "held_out_accuracy",
    "held_out_spam_recall",
    "held_out_false_positives",
    "set_aside",
)


def examine(
    named_store: Path,
    models_store: Path,
    model_path: Path,
    maildir: Path | None,
    reporter: Reporter,
) -> Findings:
    """Only reads. What is missing or damaged is a finding, not an error."""
    if maildir:
        require_maildir(maildir)
    store = models_store if os.path.exists(models_store / MANIFEST_NAME) else named_store
    in_store = "" if store == DEFAULT_STORE else f" -s {shlex.quote(str(store))}"
    in_model = "" if model_path == store / MODEL_NAME else f" -m {shlex.quote(str(model_path))}"
    findings = Findings(maildir, in_store, in_model)
    findings.facts = {"store": {"path": str(store.absolute())}}
    learned = model = None
    with findings.noting_damage():
        learned = _examine_store(store, findings)
    with findings.noting_damage():
        findings.facts["senders"] = _count_senders(store)
    findings.facts["model"] = {"path": str(model_path.absolute())}
    with findings.noting_damage():
        model = _examine_model(model_path, learned, findings, reporter)
    if learned and not learned.counts and not (model and model.base):
        begin = f"Begin with `{findings.tokenize}`."
        findings.problems.insert(0, f"The store {store} has no labelled documents. {begin}")
    elif learned and model:
        _compare(model, learned, findings)
    if maildir:
        with findings.noting_damage():
            examine_sorting(maildir, model, learned, findings, reporter)
    return findings


def _examine_store(store: Path, findings: Findings) -> Learned | None:
    try:
        with open_store(store) as snapshot:
            for _ in snapshot.segments():  # which verifies their checksums
                pass
    except MissingError:
        findings.problems.append(f"There is no store at {store}. Begin with `{findings.tokenize}`.")
        return None
    documents, labels = snapshot.documents, snapshot.label_counts()
    updated = os.path.getmtime(store / MANIFEST_NAME)
    findings.facts["store"] |= {
        "documents": len(snapshot),
        "labels": labels,
        "updated": iso_date(updated),
    }
    return Learned(labels, snapshot.manifest.labels, documents, updated)


def _count_senders(store: Path) -> dict[str, int]:
    senders = read_senders(store)
    rules = list(senders.rules.values())
    return {
        "allowed": rules.count(Rule.ALLOW),
        "blocked": rules.count(Rule.BLOCK),
        "correspondents": len(senders.in_force()) - len(rules),
    }


def _examine_model(
    path: Path, learned: Learned | None, findings: Findings, reporter: Reporter
) -> Model | None:
    try:
        model = load_model(path, reporter)
    except MissingError:
        remedy = f"Train one with `{findings.train()}`."
        if not (learned and learned.counts):
            remedy = f"Once the store has mail, train one with `{findings.train()}`."
        elif len(learned.counts) < 2:
            remedy = (
                f"The store has only the label {listed(list(learned.counts))}. Move some spam to "
                f"your junk folder, then run `{findings.tokenize}` and `{findings.train()}`."
            )
        findings.problems.append(f"There is no model at {path}. {remedy}")
        return None
    described, trained = describe_model(model, top=1), trained_at(model)
    findings.facts["model"] |= {
        "trained": iso_date(trained),
        "age_days": round(max(time.time() - trained, 0) / DAY, 1),
        **{name: described[name] for name in _MODEL_FACTS if name in described},
        **(cutoffs._asdict() if (cutoffs := cutoffs_of(model)) else {}),
    }
    if model.positive and _never_says_spam(model):
        findings.problems.append(
            "The model calls nothing spam, since it caught none in its own test. It needs more "
            f"mail, or cleaner folders: see `dgm evaluate --cv 5 --errors{findings.in_store}`."
        )
    if aside := len(model.insight.set_aside):
        findings.advice.append(
            f"Training set aside {counted(aside, 'mail')} as probably misfiled. "
            f"`dgm inspect --set-aside{findings.in_store}{findings.in_model}` lists them."
        )
    return model


def _never_says_spam(model: Model) -> bool:
    held_out, cutoffs = model.insight.held_out, cutoffs_of(model)
    is_out_of_reach = cutoffs is None or cutoffs.spam_from_probability is None
    return is_out_of_reach or (held_out is not None and not held_out.caught)


def _compare(model: Model, learned: Learned, findings: Findings) -> None:
    """Whether the store has changed much since the model was trained on it."""
    now = {label_key(label): count for label, count in learned.counts.items()}
    then = dict(zip(map(label_key, model.labels), model.insight.documents, strict=True))
    if model.base:  # its counts by label include the base's
        now, then = {"": sum(now.values())}, {"": model.own_documents}
    if now.keys().isdisjoint(then):
        findings.advice.append(
            "The model has none of the store's labels, so they were not compared. "
            "Name the model's own store with --store."
        )
        return
    changes = {key: abs(now.get(key, 0) - then.get(key, 0)) for key in now | then}
    behind = max(*changes.values(), abs(sum(now.values()) - sum(then.values())))
    findings.facts["model"]["documents_behind"] = behind
    is_well_behind = learned.updated - trained_at(model) > _LONGEST_LAG or any(
        change >= max(_FEWEST_CHANGES, _WELL_BEHIND * then.get(key, 0))
        for key, change in changes.items()
    )
    if behind:
        (findings.problems if is_well_behind else findings.advice).append(
            f"The model is {counted(behind, 'document')} behind the store. "
            f"Train it again with `{findings.train(model)}`."
        )
