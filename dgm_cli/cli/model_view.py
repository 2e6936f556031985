"""What a model is, for people at a terminal."""

from collections.abc import Iterator, Mapping
from typing import Any

from dgm_cli.cli.aligning import clipped, lined_up
from dgm_cli.cli.escaping import printable
from dgm_cli.cli.table import BOLD, for_people, styled

_SECTIONS = ("recipe", "classes", "bias", "columns", "support_vectors", "strongest")
_NAME_WIDTH = 40


def view(facts: Mapping[str, Any]) -> Iterator[str]:
    yield printable(facts["recipe"])
    yield ""
    plain = {name: value for name, value in facts.items() if name not in _SECTIONS}
    yield from lined_up([(n.replace("_", " "), for_people(v)) for n, v in plain.items()], "<<")
    if columns := facts.get("columns"):
        yield from _section("Columns", columns, "<<")
    for label, documents in facts["classes"].items():
        heading = f"{printable(label)}: {documents:,} of the documents"
        if "bias" in facts:
            heading += f", bias {for_people(facts['bias'][label])}"
        yield from _section(heading, facts["strongest"][label], "<>")
    if names := facts.get("support_vectors"):
        yield ""
        yield styled(f"Support vectors: {len(names):,} of {facts['support_vector_count']:,}", BOLD)
        yield from (f"  {printable(name)}" for name in names)


def _section(heading: str, entries: Mapping[str, Any], sides: str) -> Iterator[str]:
    yield ""
    yield styled(heading, BOLD)
    rows = [(clipped(name, _NAME_WIDTH), for_people(value)) for name, value in entries.items()]
    yield from (f"  {line}" for line in lined_up(rows, sides))
