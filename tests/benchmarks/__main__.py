"""Measure dgm beside its peers, and print Markdown: `python -m tests.benchmarks [NAME...]`."""

import argparse
import os
import sys
from pathlib import Path

from tests.benchmarks import (
    additions,
    few_labels,
    growth,
    mail,
    models,
    multi_label,
    scale,
    serve,
    sharing,
    speed,
    text,
    untidy,
)
from tests.benchmarks.bench import Bench, PeerMissingError
from tests.benchmarks.measure import StepError, warm_programs
from tests.benchmarks.report import describe_machine, say
from tests.corpora import ABSENT, corpora_folder
from tests.driver import ROOT

BENCHMARKS = {
    name: benchmark
    for module in (
        text,
        multi_label,
        few_labels,
        mail,
        untidy,
        sharing,
        models,
        speed,
        serve,
        scale,
        growth,
        additions,
    )
    for name, benchmark in module.PARTS.items()
}


def main():
    options = _parse_options()
    if not corpora_folder().is_dir():
        sys.exit(ABSENT)
    folder = Path(os.environ.get("DGM_BENCH_DIR") or ROOT / "build" / "bench").absolute()
    say("# Benchmarks", describe_machine())
    say(
        f"Times are of whole processes, workers included: medians of {options.runs} alternating "
        "runs. Memory is the peak of the largest process, then that of all processes together."
    )
    if options.quick:
        say("**A quick run on shrunken data. It shows that the benchmarks work, and no more.**")
    warm_programs()
    failed = []
    with Bench(corpora_folder(), folder, options.runs, options.quick) as bench:
        for name, benchmark in BENCHMARKS.items():
            if not options.names or {name, _family(name)} & set(options.names):
                say(f"## {name}")
                try:
                    benchmark(bench)
                except PeerMissingError as reason:
                    say(f"Skipped: {reason}.")
                except StepError as error:
                    say(f"**Failed:** {error}")
                    failed.append(name)
    sys.exit(f"failed: {', '.join(failed)}" if failed else 0)


def _family(name):
    return name.partition(".")[0]


def _parse_options():
    names = sorted({*BENCHMARKS, *map(_family, BENCHMARKS)})
    parser = argparse.ArgumentParser(
        "python -m tests.benchmarks",
        description="Reads the corpora in DGM_CORPORA, and keeps generated data in DGM_BENCH_DIR.",
    )
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"any of {', '.join(names)}")
    parser.add_argument("--runs", type=int, default=3, metavar="N", help="of each timed job")
    parser.add_argument("--quick", action="store_true", help="shrink the data, as a trial")
    options = parser.parse_args()
    if unknown := set(options.names) - set(names):
        parser.error(f"there is no benchmark {min(unknown)}; see --help")
    if options.runs < 1:
        parser.error("--runs must be at least 1")
    return options


if __name__ == "__main__":
    main()
