"""`dgm serve`: one mail beside bogofilter, and many clients while the model is replaced."""

import shutil
import statistics
import time
from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor
from itertools import cycle, pairwise
from pathlib import Path
from typing import NamedTuple

from tests.benchmarks.bench import expect, require
from tests.benchmarks.mail import public_maildirs
from tests.benchmarks.measure import Job, Step, alternate, dgm, run
from tests.benchmarks.programs import Bogofilter
from tests.benchmarks.report import MB, Target, figures, say, table
from tests.benchmarks.speed import SPAM_TRAINERS, median_mail, trained_model, training_mail
from tests.driver import Dgm
from tests.spamd.servers import request, score_of, serving, verdict_of

_MORE_RUNS = 33  # times as many, since chance weighs much in a few milliseconds
_CLIENTS, _MAILS = 50, 100_000
_REPLACEMENTS = 20


class _Answer(NamedTuple):
    verdict: str | None  # None for an error
    seconds: float


def one_mail(bench):
    peer, mail, spamc = Bogofilter(bench), median_mail(bench), require("spamc")
    run(*peer.training(training_mail(bench)).steps)
    runs, rows = bench.runs * (1 if bench.quick else _MORE_RUNS), []
    for trainer, model in zip(SPAM_TRAINERS, _models(bench), strict=True):
        with serving(Dgm(bench.scratch(), None), "-m", model, jobs=None) as server:
            check = Step([spamc, "-x", "-c", "-U", server.socket], mail, codes=(0, 1))
            theirs, ours = alternate([Job([peer.scoring_one(mail)]), Job([check])], runs)
        expect("scores", ours.output.count("/5.0"), 1)
        ratio, times = ours.wall / theirs.wall, (f"{1e3 * c.wall:.2f} ms" for c in (theirs, ours))
        rows.append((f"`{trainer}`", *times, f"{ratio:.2f}", Target("≤", 1.5).judge(ratio)))
    say(f"One mail of {mail.stat().st_size:,} bytes, by a Unix socket; medians of {runs} runs.")
    table(("Model", "`bogofilter`", "`spamc -c`", "Wall ratio", "Target"), rows)


def load(bench):
    folder = public_maildirs(bench) / "mixed" / "test"
    paths, models = sorted(folder.glob("*/cur/*")), _models(bench)
    requests = [request("CHECK", path.read_bytes()) for path in paths]
    allowed = _verdicts_of_either(models, folder)
    total, served = bench.size(_MAILS), bench.scratch() / "model.joblib"
    shutil.copy(models[0], served)
    replacements, answers, memory = cycle(reversed(models)), [], []

    with (
        serving(Dgm(served.parent, None), "-m", served, jobs=None) as server,
        ThreadPoolExecutor(_CLIENTS) as clients,
    ):
        start, workers = time.perf_counter(), server.workers
        pending = [clients.submit(_ask, server, requests[n % len(paths)]) for n in range(total)]
        for first, last in pairwise(total * n // _REPLACEMENTS for n in range(_REPLACEMENTS + 1)):
            shutil.copy(next(replacements), served.with_name("draft")).rename(served)
            answers += (each.result() for each in pending[first:last])
            memory.append(sum(worker.memory_info().rss for worker in workers))
        seconds, warnings = time.perf_counter() - start, server.log.count("warning")

    verdicts = Counter(answer.verdict for answer in answers)
    wrong = sum(a.verdict not in allowed[paths[n % len(paths)]] for n, a in enumerate(answers))
    waits = statistics.quantiles((answer.seconds for answer in answers), n=100)
    quarter = _REPLACEMENTS // 4
    early, late = max(memory[quarter : 2 * quarter]), max(memory[-quarter:])
    say(
        f"{_CLIENTS} clients at once sent {total:,} mails, the mixed split's {len(paths):,} test "
        f"mails in turn, to {len(workers)} workers on the same cores. The model was replaced "
        f"{_REPLACEMENTS} times, by those of `train-nb` and `train-svm` in turn.",
        f"That took {seconds:.1f} s: {total / seconds:,.0f} mails a second. Half of the answers "
        f"came within {1e3 * waits[49]:.0f} ms, and 99% within {1e3 * waits[98]:.0f} ms.",
        f"The workers held up to {early / MB:.0f} MB in the second quarter of the run, and "
        f"{late / MB:.0f} MB in the last.",
    )
    figures(
        ("Errors and warnings", verdicts[None] + warnings, Target("≤", 0)),
        (
            "Verdicts that `predict` gives with neither model",
            wrong - verdicts[None],
            Target("≤", 0),
        ),
        ("Memory in the last quarter, over that in the second", late / early, Target("≤", 1.1)),
    )


def _ask(server, data):
    start = time.perf_counter()
    try:
        reply = server.ask(data)
    except OSError:
        reply = b""
    verdict = verdict_of(score_of(reply)) if b" 0 EX_OK" in reply else None
    return _Answer(verdict, time.perf_counter() - start)


def _models(bench):
    return [trained_model(bench, training_mail(bench), trainer) for trainer in SPAM_TRAINERS]


def _verdicts_of_either(models, folder):
    verdicts = defaultdict(set)
    for model in models:
        for name, _, _, verdict in run(dgm("predict", folder, "-m", model)).rows:
            verdicts[Path(name)].add(verdict)
    return verdicts


PARTS = {"serve.one-mail": one_mail, "serve.load": load}
