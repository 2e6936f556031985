"""Choosing the documents: those that the model is least sure of, and of them the most varied.

The least sure alone are often one text in many wordings, or oddities that teach nothing about the
rest. So they only make a shortlist, and the choice is the few that are most like all of it.
"""

import json
from collections.abc import Iterable
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from dgm_cli.arrays.corpus import Corpus
from dgm_cli.arrays.types import Array
from dgm_cli.errors import DataError, UsageError
from dgm_cli.features.counter import FeatureCounter
from dgm_cli.model.decisions import Decisions, decide, rows_at_a_time
from dgm_cli.model.model import Model
from dgm_cli.model.predict import rows_of
from dgm_cli.parallel.workers import Workers
from dgm_cli.records import Reporter, Source, counted
from dgm_cli.solvers.coverage import best_cover
from dgm_cli.sources.options import Inputs
from dgm_cli.store.identity import source_digest
from dgm_cli.store.manifest import MANIFEST_NAME
from dgm_cli.store.snapshot import Snapshot, open_store
from dgm_cli.suggestion.pools import Candidate, Candidates, Pool, SourcePool, StorePool
from dgm_cli.suggestion.similarity import similarities

_SHORTLISTED = 16  # for each document that is asked for
_FEWEST_SHORTLISTED, _MOST_COMPARED = 400, 4_000


class Request(NamedTuple):
    store: Path
    inputs: Inputs | None  # without them, the store's unlabelled documents
    model: Model | None
    top: int  # 0 for all
    keep_columns: bool
    seed: int
    output: Path | None


def suggest(request: Request, workers: Workers, reporter: Reporter) -> list[Candidate]:
    """The most useful first."""
    store, model = request.store, request.model
    with ExitStack() as opened:
        pool: Pool
        if request.inputs is None:
            snapshot = opened.enter_context(open_store(store))
            _refuse_to_replace_source(request.output, snapshot)
            pool = StorePool(snapshot, model, request.keep_columns, reporter)
        else:
            has_store = (store / MANIFEST_NAME).exists()
            known = opened.enter_context(open_store(store)) if has_store else None
            pool = SourcePool(request.inputs, known, model, workers, reporter)
        size = max(_SHORTLISTED * request.top, _FEWEST_SHORTLISTED) if model else _MOST_COMPARED
        size = max(min(size, _MOST_COMPARED), request.top) if request.top else 0
        shortlist, total = _shortlist(pool.batches(), model, size, request.seed)
        if not total:
            raise DataError(
                f"{pool.name} has no unlabelled document, copies of labelled ones aside, so there "
                "is nothing to suggest. Name a source that has rows with a blank label."
            )
        order = _most_varied(shortlist, pool.labelled(), total, request)
        chosen = pool.with_texts([shortlist.items[number] for number in order])
    basis = "doubtful to the model" if model else "typical, as there is no model yet"
    reporter.note(
        f"Chose {len(chosen):,} of {counted(total, 'unlabelled document')}: varied, and {basis}. "
        + _advice(request, chosen[0])
    )
    return chosen


def _refuse_to_replace_source(output: Path | None, snapshot: Snapshot) -> None:
    sources = snapshot.documents.sources[snapshot.documents.labels < 0]
    if output and output.exists() and source_digest(Source(str(output))) in sources:
        raise UsageError(
            f"--output {output} is where the store's documents came from, so it is not replaced. "
            "Name another file."
        )


def _shortlist(
    batches: Iterable[Candidates], model: Model | None, size: int, seed: int
) -> tuple[Candidates, int]:
    """The most doubtful first, or without a model a random sample; and how many there were."""
    random, total = np.random.default_rng(seed), 0
    kept, doubts = Candidates(Corpus.join([]), []), np.empty(0)
    for batch in filter(lambda batch: batch.items, batches):
        total += len(batch.items)
        judged, doubt = _judged(batch, model) if model else (batch, random.random(len(batch.items)))
        kept, doubts = kept.joined(judged), np.append(doubts, doubt)
        order = np.argsort(-doubts, kind="stable")
        digests = np.array([item.digest for item in kept.items])
        order = order[np.sort(np.unique(digests[order], return_index=True)[1])][: size or None]
        kept, doubts = kept.take(order), doubts[order]
    return kept, total


def _judged(batch: Candidates, model: Model) -> tuple[Candidates, Array]:
    """With the model's answers; and how nearly it gave each document another."""
    rows = rows_of(model, FeatureCounter(batch.corpus), lambda row: batch.items[row].id)
    items, doubts, step = [], [], rows_at_a_time(model)
    for start in range(0, len(batch.items), step):
        part = batch.items[start : start + step]
        scores = model.classifier.scores(rows.slice(start, start + step))
        decisions = decide(model, scores)
        if model.is_multi_label:
            doubts.append(-np.abs(decisions.probabilities - model.min_probability).min(axis=1))
        else:
            # Unshifted, since a few labels fit the calibration's shifts poorly.
            second, first = np.sort(scores, axis=1)[:, -2:].T
            doubts.append(second - first)
        probabilities = decisions.probabilities[np.arange(len(part)), decisions.classes].tolist()
        answers = zip(part, _label_cells(model, decisions), probabilities, strict=True)
        items += [replace(item, label=label, probability=p) for item, label, p in answers]
    return batch._replace(items=items), np.concatenate(doubts)


def _label_cells(model: Model, decisions: Decisions) -> list[str]:
    """As `tokenize` reads them back: several are joined by commas, unless a label has one."""
    likeliest = [model.labels[number] for number in decisions.classes.tolist()]
    if decisions.label_sets is None:
        return likeliest
    sets = [own or (best,) for own, best in zip(decisions.label_sets, likeliest, strict=True)]
    if any("," in label for label in model.labels):
        return [json.dumps(labels, ensure_ascii=False) for labels in sets]
    return list(map(",".join, sets))


def _most_varied(
    shortlist: Candidates, labelled: Corpus, total: int, request: Request
) -> list[int]:
    compared = shortlist.take(np.arange(min(len(shortlist.items), _MOST_COMPARED)))
    among, to_labelled = similarities(compared.corpus, labelled, compared.items[0].form)
    ranks = np.arange(len(among), dtype=np.float32)
    weights = 1 - ranks / total if request.model else np.ones_like(ranks)
    count = request.top or len(shortlist.items)
    order = best_cover(among, weights, to_labelled, count)
    return [*order, *range(len(among), len(shortlist.items))][:count]


def _advice(request: Request, first: Candidate) -> str:
    if first.form.is_tabular and not request.keep_columns:
        return "For a table that can be filled in and tokenized again, add --keep-columns."
    if request.keep_columns and first.original:
        return "Fill in the label column, or add one, then tokenize the sheet."
    then = "the sources and after them the sheet" if request.inputs else "the sheet"
    if request.model:
        return f"Each label is only the model's guess: check all, then tokenize {then}."
    return f"Fill in their labels, then tokenize {then}."
