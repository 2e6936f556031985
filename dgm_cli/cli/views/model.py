"""What `inspect` prints on a terminal."""

from collections.abc import Iterator, Mapping
from typing import Any

from dgm_cli.cli.escaping import printable
from dgm_cli.cli.output import readable
from dgm_cli.cli.terminal import BOLD, align_columns, styled, truncate
from dgm_cli.model.cutoffs import Cutoffs, probability_text

_SECTIONS = ("recipe", "classes", "bias", "columns", "support_vectors", "strongest")
_NAME_WIDTH = 40


def model_summary(facts: Mapping[str, Any]) -> Iterator[str]:
    yield printable(facts["recipe"])
    yield ""
    hidden = (*_SECTIONS, *Cutoffs._fields)
    plain = {name: readable(value) for name, value in facts.items() if name not in hidden}
    plain |= _thresholds(facts)
    yield from align_columns([(name.replace("_", " "), text) for name, text in plain.items()], "<<")
    if columns := facts.get("columns"):
        yield from _section("Columns", columns, "<<")
    for label, documents in facts["classes"].items():
        heading = f"{printable(label)}: {documents:,} of the documents"
        if "bias" in facts:
            heading += f", bias {readable(facts['bias'][label])}"
        yield from _section(heading, facts["strongest"][label], "<>")
    if names := facts.get("support_vectors"):
        yield ""
        yield styled(f"Support vectors: {len(names):,} of {facts['support_vector_count']:,}", BOLD)
        yield from (f"  {printable(name)}" for name in names)


def _thresholds(facts: Mapping[str, Any]) -> Iterator[tuple[str, str]]:
    """As probabilities, where programs get scores."""
    if least := facts.get("min_probability"):
        yield "min_probability", probability_text(least)
    if "positive" in facts:
        cutoffs = Cutoffs(facts.get("spam_from_probability"), facts["ham_below_probability"])
        unit = " probability of spam"
        yield "spam_from", cutoffs.spam_from + unit * ("spam_from_probability" in facts)
        yield "ham_below", f"{cutoffs.ham_below}{unit} (ham {cutoffs.ham_above})"


def _section(heading: str, entries: Mapping[str, Any], sides: str) -> Iterator[str]:
    yield ""
    yield styled(heading, BOLD)
    rows = [(truncate(name, _NAME_WIDTH), readable(value)) for name, value in entries.items()]
    yield from (f"  {line}" for line in align_columns(rows, sides))
