"""What `inspect` prints on a terminal."""

from collections.abc import Iterator, Mapping
from typing import Any

from dgm_cli.cli.escaping import printable
from dgm_cli.cli.output import readable
from dgm_cli.cli.terminal import BOLD, align_columns, styled, truncate

_SECTIONS = ("recipe", "classes", "bias", "columns", "support_vectors", "strongest")
_NAME_WIDTH = 40


def model_summary(facts: Mapping[str, Any]) -> Iterator[str]:
    yield printable(facts["recipe"])
    yield ""
    plain = {name: value for name, value in facts.items() if name not in _SECTIONS}
    yield from align_columns([(n.replace("_", " "), readable(v)) for n, v in plain.items()], "<<")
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


def _section(heading: str, entries: Mapping[str, Any], sides: str) -> Iterator[str]:
    yield ""
    yield styled(heading, BOLD)
    rows = [(truncate(name, _NAME_WIDTH), readable(value)) for name, value in entries.items()]
    yield from (f"  {line}" for line in align_columns(rows, sides))
