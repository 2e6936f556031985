"""Spam verdicts from folders with wrong labels in them, beside bogofilter's."""

import email.policy
import email.utils
import random
import tarfile
from collections import defaultdict
from contextlib import suppress
from datetime import UTC
from pathlib import Path
from typing import NamedTuple

import numpy as np

from tests.benchmarks.bench import remove
from tests.benchmarks.copies import original_mails
from tests.benchmarks.mail import public_maildirs
from tests.benchmarks.measure import dgm, run
from tests.benchmarks.programs import Bogofilter
from tests.benchmarks.report import Target, say, table
from tests.corpora import deliver, mail_label, make_maildir

_TRAINERS = ("train-nb", "train-svm")
_FILTERS = (*_TRAINERS, "bogofilter")
_DRAWS = 10
# Good mail, junk, spam hidden among the good, good mail among the junk, and the catch to reach.
_MAILBOXES = (
    (400, 60, 4, 0, 65),
    (1_000, 150, 10, 0, 80),
    (2_895, 435, 29, 0, 90),
    (2_895, 435, 87, 0, 85),
    (1_000, 150, 10, 5, None),
    (100, 20, 1, 0, None),
)
_BUDGET = Target("≤", 0.1)
_WRONG = 0.01  # of each folder
_WEEK = 7 * 86_400
_WEEKS = 52
_FIRST_TRAINING = 100  # good mails, and a fifth as many spams


class Mail(NamedTuple):
    arrived: float
    label: str
    content: bytes


def hidden_spam(bench):
    mixed = public_maildirs(bench) / "mixed"
    draws = 1 if bench.quick else _DRAWS
    say(f"Each row is the mean of {draws} draws from mixed/train, tested on mixed/test.")
    pools = [sorted((mixed / "train" / label).glob("cur/*")) for label in ("ham", "spam")]
    rows, lost = [], defaultdict(list)
    for *sizes, wanted in _MAILBOXES:
        results = defaultdict(list)
        for draw in range(draws):
            folder = _drawn(bench, *pools, sizes, draw)
            for name, (called, is_spam) in _verdicts(bench, folder, mixed / "test").items():
                results[name].append((100 * called[is_spam].mean(), 100 * called[~is_spam].mean()))
            remove(folder)
        cells = []
        for name in _FILTERS:
            caught, rate = np.mean(results[name], axis=0)
            has_goal = wanted and name in _TRAINERS
            goal = f" ({Target('≥', wanted).judge(caught)})" if has_goal else ""
            cells += [f"{caught:.1f}{goal}", f"{rate:.3f}"]
            lost[name] += [rate] * bool(wanted)
        rows.append((" / ".join(f"{size:,}" for size in sizes), *cells))
    columns = [f"{name}: {what} %" for name in _FILTERS for what in ("caught", "good mail lost")]
    table(("Good / junk / spam hidden / good junked", *columns), rows)
    rates = {name: np.mean(lost[name]) for name in _FILTERS}
    say("Good mail lost over the rows that have a target:")
    table(("Filter", "%", "Target"), [(n, f"{r:.3f}", _BUDGET.judge(r)) for n, r in rates.items()])


def _drawn(bench, ham, spam, sizes, draw):
    good, junk, hidden, junked = (size // 30 if bench.quick else size for size in sizes)
    shuffler = random.Random(f"{sizes} {draw}")
    ham, spam = (shuffler.sample(pool, len(pool)) for pool in (ham, spam))
    folder = bench.scratch()
    inbox = ham[:good] + spam[junk : junk + hidden]
    for label, paths in (("ham", inbox), ("spam", spam[:junk] + ham[good : good + junked])):
        make_maildir(folder / label)
        for path in paths:
            (folder / label / "cur" / path.name).hardlink_to(path)
    return folder


def _verdicts(bench, train, test):
    """For each filter, which test mails it calls spam, and which are."""
    store = ("-s", train / "store")
    run(dgm("tokenize", f"ham={train / 'ham'}", f"spam={train / 'spam'}", *store))
    calls = {}
    for trainer in _TRAINERS:
        model = (*store, "-m", train / f"{trainer}.joblib")
        rows = run(dgm(trainer, *model), dgm("predict", test, *model)).rows
        calls[trainer] = [(path, verdict == "spam") for path, _, _, verdict in rows]
    peer = Bogofilter(bench)
    lines = run(*peer.training(train).steps, peer.scoring(test)).output.splitlines()
    scores = (line.rsplit(" ", 1) for line in lines)
    calls["bogofilter"] = [(path, float(score) >= peer.SPAM_CUTOFF) for path, score in scores]
    return {
        name: np.array([(call, Path(path).parents[1].name == "spam") for path, call in own]).T
        for name, own in calls.items()
    }


def replay(bench):
    say(
        f"Mail in the order of its arrival, for at most {_WEEKS} weeks. Each week is judged by a "
        f"model of all the weeks before, with {_WRONG:.0%} of each folder in the wrong one. Each "
        "cell is the % of spam caught, and the good mails lost."
    )
    public = [
        Mail(_arrival(content), mail_label(group), content)
        for group, _, content in original_mails(bench)
    ]
    for name, mails in (("SpamAssassin", public), ("driverdev", _driverdev(bench))):
        say(f"### {name}")
        _report_replay(list(_replayed(bench, [mail for mail in mails if mail.arrived])))


def _arrival(content):
    """By the last relay's clock, since a spam's own date is often false."""
    headers = email.message_from_bytes(content, policy=email.policy.compat32)
    with suppress(ValueError):
        stamp = str(headers["received"] or headers["date"]).rpartition(";")[2]
        moment = email.utils.parsedate_to_datetime(stamp)
        return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()


def _driverdev(bench):
    with tarfile.open(bench.corpora / "driverdev.tar.xz") as archive:
        return [
            Mail(member.mtime, Path(member.name).parts[0], archive.extractfile(member).read())
            for member in filter(tarfile.TarInfo.isfile, archive)
        ]


def _replayed(bench, mails):
    """The verdicts of each week that has mail."""
    weeks = defaultdict(list)
    for number, mail in enumerate(sorted(mails)):
        weeks[mail.arrived // _WEEK].append((number, mail))
    sizes = {label: sum(mail.label == label for mail in mails) for label in ("ham", "spam")}
    account, filed, judged = bench.scratch(), dict.fromkeys(sizes, 0), 0
    misfiler = random.Random(0)
    for week in weeks.values():
        if filed["ham"] >= _FIRST_TRAINING and 5 * filed["spam"] >= _FIRST_TRAINING:
            arrivals = bench.scratch()
            for number, mail in week:
                deliver(arrivals / mail.label, number, mail.content)
            yield _verdicts(bench, account, arrivals)
            if (judged := judged + 1) == (3 if bench.quick else _WEEKS):
                return
        for number, mail in week:
            other = "ham" if mail.label == "spam" else "spam"
            is_misfiled = misfiler.random() < _WRONG * sizes[other] / sizes[mail.label]
            folder = other if is_misfiled else mail.label
            deliver(account / folder, number, mail.content)
            filed[folder] += 1


def _report_replay(weeks):
    if len(weeks) < 3:
        return say("Skipped: there is too little mail.")
    rows, catches = [], defaultdict(list)
    # Some weeks have hardly any mail, so each period has a third of the mail, not of the weeks.
    sizes = np.array([week["bogofilter"].shape[1] for week in weeks])
    periods = 3 * (np.cumsum(sizes) - sizes // 2 - 1) // sizes.sum()
    for third in (np.flatnonzero(periods == period) for period in np.unique(periods)):
        cells = []
        for name in _FILTERS:
            called, is_spam = np.concatenate([weeks[week][name] for week in third], axis=1)
            catches[name].append(100 * called[is_spam].sum() / max(is_spam.sum(), 1))
            cells.append(f"{catches[name][-1]:.1f}, {called[~is_spam].sum()}")
        mail = f"{(~is_spam).sum():,} / {is_spam.sum():,}"
        rows.append((f"{third[0] + 1} to {third[-1] + 1}", mail, *cells))
    trends = [Target("≥", round(own[0], 1)).judge(round(own[-1], 1)) for own in catches.values()]
    rows.append(("The last against the first", "", *trends[: len(_TRAINERS)], ""))
    return table(("Weeks", "Good / spam", *_FILTERS), rows)


PARTS = {"mail.untidy": hidden_spam, "mail.replay": replay}
