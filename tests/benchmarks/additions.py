"""A store that grew one message at a time, against one that was built at once."""

import time

from dgm_cli.ingestion.tokenize import tokenize
from dgm_cli.records import Source
from dgm_cli.sources.options import Inputs
from tests.benchmarks.bench import TEXTBOOK_BAYES, expect, stored
from tests.benchmarks.copies import many_mails
from tests.benchmarks.measure import Job, dgm, run
from tests.benchmarks.report import Target, ratios, say

_ADDITIONS = 5_000


def additions(bench):
    total = bench.size(_ADDITIONS)
    mails, grown, fresh = many_mails(bench, total), bench.scratch() / "a", bench.scratch() / "b"
    start = time.perf_counter()
    for mail in sorted(mails.glob("*/cur/*"), key=lambda path: path.name):
        tokenize(Inputs((Source(str(mail), mail.parents[1].name),)), grown)
    each = (time.perf_counter() - start) / total
    run(dgm("tokenize", mails, "-s", fresh))
    for store in (grown, fresh):
        expect("stored mails", stored(store)["documents"], total)
    say(f"{total:,} additions of one mail, from one process, took {1000 * each:.1f} ms each.")
    for command in ("store info", TEXTBOOK_BAYES, "train-svm"):
        at_once, by_ones = bench.time(
            *(Job([dgm(*command.split(), "-s", store)]) for store in (fresh, grown))
        )
        ratios(f"`{command}`, fresh store", at_once, ("grown store", by_ones, Target("≤", 1.5)))


PARTS = {"additions": additions}
