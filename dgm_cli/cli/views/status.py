"""What `status` prints."""

import shutil
import textwrap
from collections.abc import Iterator
from datetime import datetime
from typing import Any

from dgm_cli.cli.escaping import printable
from dgm_cli.cli.output import Output, readable
from dgm_cli.cli.standard_streams import until_reader_leaves
from dgm_cli.cli.terminal import BOLD, align_columns, styled
from dgm_cli.errors import CheckError
from dgm_cli.mail.findings import Findings
from dgm_cli.model.cutoffs import probability_text
from dgm_cli.records import Reporter, counted

_DATES = ("updated", "trained", "last_verdict")
_HEADINGS = {"week": "The last 7 days"}


def write_status(findings: Findings, output: Output, reporter: Reporter, check: bool) -> None:
    """With `check`, raise `CheckError` afterwards if there is a problem."""
    problems = findings.problems
    is_for_cron = check and reporter.is_quiet and output.format is None
    if output.is_for_person and not is_for_cron:
        with until_reader_leaves():
            print(*_summary(findings), sep="\n")
    else:
        if not is_for_cron:
            verdict = {"ok": not problems, "attention": problems, "next": findings.advice}
            output.write_facts(findings.facts | verdict)
        for problem in problems:
            reporter.warn(problem[:1].lower() + problem[1:])
    if check and problems:
        raise CheckError(f"found {counted(len(problems), 'thing')} to attend to.")


def _summary(findings: Findings) -> Iterator[str]:
    for section, facts in findings.facts.items():
        rows = [
            (name.replace("_", " "), _for_person(name, value))
            for name, value in facts.items()
            if name not in ("path", "age_days")
        ]
        if any(value for name, value in facts.items() if name != "path") or section == "week":
            heading = styled(_HEADINGS.get(section, section.capitalize()), BOLD)
            yield f"{heading}  {printable(facts.get('path', ''))}".rstrip()
            yield from (f"  {line}" for line in align_columns(rows, "<<"))
            yield ""
    yield styled("Needs attention" if findings.problems else "Nothing needs attention.", BOLD)
    yield from _paragraphs(findings.problems)
    if findings.advice:
        yield styled("Next", BOLD)
        yield from _paragraphs(findings.advice)


def _for_person(name: str, value: Any) -> str:
    if value is None or value == {}:
        return "none"
    if name in _DATES:
        date = datetime.fromisoformat(value)
        days = max((datetime.now(date.tzinfo).date() - date.date()).days, 0)
        return f"{date:%Y-%m-%d %H:%M}, " + (f"{counted(days, 'day')} ago" if days else "today")
    if name == "recipe":  # `inspect` has its options
        return " ".join(value.split()[:2])
    if name.endswith("_probability"):
        return probability_text(value)
    return f"{value:.1%}" if isinstance(value, float) else readable(value)


def _paragraphs(texts: list[str]) -> Iterator[str]:
    wrapper = textwrap.TextWrapper(
        shutil.get_terminal_size().columns,
        initial_indent="  - ",
        subsequent_indent="    ",
        break_long_words=False,
        break_on_hyphens=False,
    )
    return (wrapper.fill(printable(text)) for text in texts)
