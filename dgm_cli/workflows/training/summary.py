"""Telling the user what was trained."""

from pathlib import Path

from dgm_cli.labels import listed
from dgm_cli.modelfile.command_line import command_line
from dgm_cli.modelfile.model import Model
from dgm_cli.modelfile.recipe import NetworkMethod
from dgm_cli.records import Reporter, counted


def report_model(model: Model, destination: Path, unlabelled: int, reporter: Reporter) -> None:
    insight = model.insight
    skipped = f" ({unlabelled:,} unlabelled skipped)" if unlabelled else ""
    reporter.note(
        f"Trained on {counted(sum(insight.documents), 'document')}{skipped}, "
        f"{len(model.labels):,} labels and {counted(model.space.width, 'feature')}, as"
    )
    reporter.note(f"  {command_line(model)}")
    if not insight.converged:
        is_network = isinstance(model.recipe.method, NetworkMethod)
        remedy = "Raise --epochs." if is_network else "Lower -C, or scale the features."
        reporter.warn(f"the solver stopped before it converged. {remedy}")
    accuracy = insight.held_out_accuracy
    lone = [repr(name) for name, n in zip(model.labels, insight.documents, strict=True) if n == 1]
    if lone and accuracy is not None:
        reporter.note(
            f"Held-out accuracy leaves out {counted(len(lone), 'label')} with only one document: "
            f"{listed(lone)}. Add documents, or drop a placeholder with `dgm forget --label`."
        )
    measured = "" if accuracy is None else f"Held-out accuracy {accuracy:.2%}. "
    reporter.note(f"{measured}Saved {destination.absolute()}.")
