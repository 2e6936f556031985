"""Telling the user what was trained."""

from collections.abc import Iterator
from pathlib import Path

from dgm_cli.labels import listed
from dgm_cli.model.cutoffs import cutoffs_of, probability_text
from dgm_cli.model.model import BaseStore, HeldOutCounts, LabelCounts, Model
from dgm_cli.records import Reporter, counted
from dgm_cli.training.thresholds import ham_needed


def report_model(model: Model, destination: Path, unlabelled: int, reporter: Reporter) -> None:
    insight = model.insight
    trained_on = counted(model.documents - len(insight.set_aside), "document")
    if insight.unlabelled:
        trained_on += f" and {insight.unlabelled:,} unlabelled"
    left = unlabelled - (insight.unlabelled or 0)
    skipped = f" ({left:,} unlabelled skipped)" if left else ""
    reporter.note(
        f"Trained on {trained_on}{skipped}, "
        f"{len(model.labels):,} labels and {counted(model.space.width, 'feature')}, as"
    )
    reporter.note(f"  {model.command_line}")
    if model.base:
        reporter.note(_shares(model, model.base))
    if unlabelled > model.documents and not (model.recipe.wants_unlabelled or model.is_multi_label):
        reporter.note(
            "Most of the store is unlabelled. --use-unlabelled learns from that too, and "
            "`dgm suggest` says what to label next."
        )
    result = ""
    if insight.held_out and insight.held_out.labels:
        result = _label_figures(model, insight.held_out.labels)
    elif counts := insight.held_out:
        for remark in _remarks(model, counts):
            reporter.note(remark)
        accuracy = f"Held-out accuracy {insight.held_out_accuracy:.2%}. "
        result = _catch(model, counts) if model.positive else accuracy
    reporter.note(f"{result}Saved {destination.absolute()}.")


def _label_figures(model: Model, pairs: LabelCounts) -> str:
    return (
        f"A label applies from a probability of {probability_text(model.min_probability or 0)}. "
        f"Held-out micro F1 {pairs.micro_f1:.2%}, with precision {pairs.precision:.1%} and recall "
        f"{pairs.recall:.1%}. "
    )


def _shares(model: Model, base: BaseStore) -> str:
    shares = f"The base gave {counted(base.documents, 'document')}, and your store "
    shares += f"{model.own_documents:,}."
    if base.relabelled:
        shares += f" {base.relabelled:,} of the base's took your label for their sender."
    return shares


def _remarks(model: Model, counts: HeldOutCounts) -> Iterator[str]:
    insight, rate = model.insight, model.recipe.max_fp_rate
    lone = [repr(name) for name, n in zip(model.labels, insight.documents, strict=True) if n == 1]
    if lone:
        yield (
            f"Held-out accuracy leaves out {counted(len(lone), 'label')} with only one document: "
            f"{listed(lone)}. Add documents, or drop a placeholder with `dgm forget --label`."
        )
    if insight.set_aside:
        labels = [document.label for document in insight.set_aside]
        each = [
            f"{labels.count(name):,} labelled {name}" for name in model.labels if name in labels
        ]
        yield (
            f"Set aside {counted(len(labels), 'mail')} as probably mislabelled "
            f"({', '.join(each)}). `dgm inspect --set-aside` lists them; no label was changed."
        )
    if remark := spamlike_ham_remark(counts):
        yield remark
    if model.positive and counts.ham < ham_needed(rate):
        yield (
            f"Too little ham to vouch for a false-positive rate of {rate:g}: that takes "
            f"{ham_needed(rate):,} documents, and there are {counts.ham:,}. The rate is estimated."
        )
    if cutoffs := cutoffs_of(model):
        yield cutoffs.in_words()
    if model.min_probability is not None:
        least = probability_text(model.min_probability) if model.min_probability else "0"
        yield (
            f"Below a probability of {least} the verdict is unsure. Held out, "
            f"{counts.answered / counts.documents:.1%} of the documents got another, and "
            f"{counts.answered_correctly / max(counts.answered, 1):.1%} of those were right."
        )


def spamlike_ham_remark(counts: HeldOutCounts) -> str | None:
    if not counts.spamlike_ham:
        return None
    return (
        f"The threshold is held up by {counted(counts.spamlike_ham, 'good mail')} that scored as "
        "spam does. `dgm evaluate --cv 5 --errors` lists such mail. Move any that is spam, since "
        "what you answered, flagged or keep getting is never set aside."
    )


def _catch(model: Model, counts: HeldOutCounts) -> str:
    without = " and without the mail set aside" if model.insight.set_aside else ""
    return (
        f"Held out{without}, {counts.catch:.1%} of the spam was caught, and "
        f"{counts.false_positives:,} of {counts.ham:,} ham called spam. "
    )
