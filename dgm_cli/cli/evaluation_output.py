"""The ways that `evaluate` gives its results."""

import sys
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from dgm_cli.cli.output import Format, Output, named_values, output_option
from dgm_cli.records import Reporter

if TYPE_CHECKING:
    from dgm_cli.evaluation.summary import Evaluation
    from dgm_cli.evaluation.tally import Wanted
    from dgm_cli.model.model import Model

_MISTAKES = 20
_MISTAKE_FIELDS = ("id", "label", "predicted", "probability", "text")


@dataclass(frozen=True)
class EvaluationOutput:
    output: Output
    errors: Annotated[
        bool,
        output_option("--errors", help="List the most confident mistakes: often wrong labels."),
    ] = False
    top: Annotated[
        int | None,
        output_option(
            min=0, metavar="K", help=f"Mistakes to list; 0 for all. Default: {_MISTAKES}."
        ),
    ] = None
    report: Annotated[
        Path | None,
        output_option(metavar="FILE.html", readable=False, help="Also write a page with curves."),
    ] = None

    def check(self) -> None:
        """Fail now, rather than after the work."""
        if self.report:
            from dgm_cli.evaluation.save_report import check_report

            check_report(self.report)

    def wanted(self, min_probability: float | None) -> "Wanted":
        from dgm_cli.evaluation.tally import Wanted

        count = _MISTAKES if self.top is None else self.top or None
        mistakes = count if self._lists_mistakes or self.report else 0
        return Wanted(mistakes, bool(self.report), min_probability)

    def write(self, found: "Evaluation", model: "Model", reporter: Reporter) -> None:
        from dgm_cli.evaluation.wording import method

        if note := method(found):
            reporter.note(note)
        # First, so that a reader who closes the pipe early does not cost us the page.
        if self.report:
            from dgm_cli.evaluation.save_report import write_report

            write_report(found, model, self.report)
            reporter.note(f"Wrote {self.report}.")
        self._print(found)

    @property
    def _lists_mistakes(self) -> bool:
        return self.errors or (self.top is not None and not self.report)

    def _print(self, found: "Evaluation") -> None:
        mistakes = [mistake[: len(_MISTAKE_FIELDS)] for mistake in found.mistakes]
        if self.output.chosen is Format.TABLE:
            from dgm_cli.cli.evaluation_view import view

            sys.stdout.writelines(line + "\n" for line in view(found, self._lists_mistakes))
            sys.stdout.flush()
        elif not self._lists_mistakes:
            self.output.write_facts(found.facts())
        elif self.output.chosen is Format.JSONL:
            errors = [dict(zip(_MISTAKE_FIELDS, row, strict=True)) for row in mistakes]
            self.output.write_facts(found.facts() | {"errors": errors})
        else:
            more = _MISTAKE_FIELDS[1:]
            figures = [(*row, *[None] * len(more)) for row in named_values("", found.facts())]
            rows = [*figures, *(("error", *row) for row in mistakes)]
            self.output.write(("name", "value", *more), rows)
