"""Whole commands against bogofilter, scikit-learn, fastText and Python's own start-up."""

import re
from functools import cache, partial
from itertools import count

from tests.benchmarks.bench import (
    TEXTBOOK_BAYES,
    expect,
    lines_of,
    remove,
    stored,
    train_and_test,
    with_accuracy,
)
from tests.benchmarks.copies import many_mails, tenfold
from tests.benchmarks.mail import public_maildirs
from tests.benchmarks.measure import Job, alternate, dgm, peer_script, python, run
from tests.benchmarks.programs import Bogofilter, fasttext
from tests.benchmarks.report import MB, Target, figures, ratios, say
from tests.corpora import make_maildir

_MAILS = 60_000
SPAM_TRAINERS = ("train-nb", "train-svm")
_IMPORTS = "import typer, numpy, joblib"
_MORE_RUNS = 7  # times as many, for commands so short that chance weighs more
_TEXTBOOK_SVM = "train-svm --ngrams 2 --no-char-ngrams --weighting tfidf --no-calibrate"


def predict(bench):
    peer, mails, training = Bogofilter(bench), _mails(bench), training_mail(bench)
    run(*peer.training(training).steps)
    models = [trained_model(bench, training, trainer) for trainer in SPAM_TRAINERS]
    theirs, *ours = bench.time(
        Job([peer.scoring(mails)]), *(Job([dgm("predict", mails, "-m", m)]) for m in models)
    )
    for cost in (theirs, *ours):
        expect("verdicts", len(cost.rows), bench.size(_MAILS))
    say(f"{bench.size(_MAILS):,} distinct mails, after training on the mixed split.")
    names = [f"`predict`, `{trainer}` model" for trainer in SPAM_TRAINERS]
    ratios("`bogofilter -b`", theirs, *zip(names, ours, [Target("≤", 0.27)] * 2, strict=True))
    figures(
        *(
            (f"{name}: CPU over bogofilter's", cost.cpu / theirs.cpu, Target("≤", 0.5))
            for name, cost in zip(names, ours, strict=True)
        )
    )


def tokenize(bench):
    peer, mails, store = Bogofilter(bench), _mails(bench), bench.scratch() / "store"
    theirs, ours = bench.time(
        peer.training(mails), Job([dgm("tokenize", mails, "-s", store)], partial(remove, store))
    )
    expect("stored mails", stored(store)["documents"], bench.size(_MAILS))
    say(f"{bench.size(_MAILS):,} distinct mails, with {stored(store)['terms']:,} terms.")
    ratios("`bogofilter -n -b` and `-s -b`", theirs, ("`tokenize`", ours, Target("≤", 0.45)))


def again(bench):
    mails, store, inbox = _mails(bench), bench.scratch() / "store", bench.scratch() / "inbox"

    def fill_inbox():
        remove(inbox)
        make_maildir(inbox)
        for mail in mails.glob("*/cur/*"):
            (inbox / "new" / mail.name.partition(":")[0]).hardlink_to(mail)

    model = trained_model(bench, training_mail(bench), "train-svm")
    say(f"{bench.size(_MAILS):,} distinct mails, and then the same command with nothing changed.")
    for name, arguments, prepare in (
        ("tokenize", (mails, "-s", store), partial(remove, store)),
        ("sort", (inbox, "-m", model), fill_inbox),
    ):
        steps = [dgm(name, *arguments)]
        first, second = bench.time(Job(steps, prepare), Job(steps))
        ratios(f"`{name}`", first, (f"`{name}` again", second, Target("≤", 0.15)))


def one_message(bench):
    mail, news, jobs = median_mail(bench), bench.corpus("text/20ng") / "train.tsv", {}
    for name, source, trainer in (
        ("the mixed split", training_mail(bench), "train-nb"),
        ("the mixed split", training_mail(bench), "train-svm"),
        (f"{bench.size(_MAILS):,} mails", _mails(bench), "train-nb"),
        ("20ng", news, "train-svm"),
    ):
        model = trained_model(bench, source, trainer)
        which = f"`{trainer}` on {name} ({model.stat().st_size / MB:.1f} MB)"
        jobs[f"`filter`, {which}"] = Job([dgm("filter", "-m", model, stdin=mail)])
        jobs[f"`predict`, {which}"] = Job([dgm("predict", mail, "-m", model)])
    say(f"One mail of {mail.stat().st_size:,} bytes.")
    _against_imports(bench, jobs, Target("≤", 1.3))


def add_one(bench):
    store, mail, serials = bench.scratch() / "store", bench.scratch() / "mail.eml", count()
    original = median_mail(bench).read_bytes()
    run(dgm("tokenize", _mails(bench), "-s", store))

    def write_another():
        subject = b"\nSubject: new%d " % next(serials)
        mail.write_bytes(re.sub(rb"\nSubject:", subject, original, count=1))

    job = Job([dgm("tokenize", "ham=-", "-s", store, stdin=mail)], write_another)
    name = f"`tokenize` one mail into a store of {bench.size(_MAILS):,}"
    _against_imports(bench, {name: job}, Target("≤", 2))
    expect("stored mails", stored(store)["documents"], bench.size(_MAILS) + next(serials))


def lm_next(bench):
    store, saved = ("-s", bench.scratch() / "store"), bench.scratch() / "ptb.lm"
    run(
        dgm("tokenize", bench.corpus("ptb") / "train.txt", "--lines", "--pretokenized", *store),
        dgm("lm-next", "--order", 5, "--save", saved, *store),
    )
    name = f"`lm-next` on the saved Penn Treebank 5-gram ({saved.stat().st_size / MB:.1f} MB)"
    job = Job([dgm("lm-next", "--lm", saved, "the", "new", "york", "stock")])
    _against_imports(bench, {name: job}, Target("≤", 2))


def bayes(bench):
    _against_multinomial(bench, bench.corpus("text/20ng"), Target("≤", 0.4))


def bayes_tenfold(bench):
    _against_multinomial(bench, tenfold(bench, "text/20ng"), Target("≤", 0.2))


def svm(bench):
    train, test = bench.split("text/20ng")
    peer, textbook, default = bench.time(
        Job([peer_script("text", "svm", train, test)]),
        bench.whole_job(train, test, *_TEXTBOOK_SVM.split()),
        bench.whole_job(train, test, "train-svm"),
    )
    say("20ng: tokenize, train and predict.")
    ratios(
        with_accuracy("TfidfVectorizer + LinearSVC", peer, test),
        peer,
        (with_accuracy(f"`{_TEXTBOOK_SVM}`", textbook, test), textbook, Target("≤", 0.25)),
        (with_accuracy("`train-svm`", default, test), default, Target("≤", 0.45)),
    )
    size = trained_model(bench, train, "train-svm").stat().st_size
    figures(
        ("`train-svm`: memory over the script's", default.summed / peer.summed, Target("<", 1)),
        ("`train-svm`: the model, MB", size / MB, Target("<", 100)),
    )


def against_fasttext(bench):
    folder = bench.corpus("text/20ng")
    train, test = train_and_test(folder)
    peer, ours = bench.time(
        fasttext(folder, bench.scratch()), bench.whole_job(train, test, "train-svm")
    )
    say("20ng: tokenize, train and predict.")
    ratios(
        with_accuracy("`fasttext -epoch 25 -lr 0.5 -wordNgrams 2`", peer, test),
        peer,
        (with_accuracy("`train-svm`", ours, test), ours, Target("≤", 1)),
    )


def _against_multinomial(bench, folder, target):
    train, test = train_and_test(folder)
    peer, ours = bench.time(
        Job([peer_script("text", "multinomial", train, test)]),
        bench.whole_job(train, test, *TEXTBOOK_BAYES.split()),
    )
    say(f"20ng: tokenize and train on {len(lines_of(train)):,} rows; predict {len(ours.rows):,}.")
    ratios(
        with_accuracy("CountVectorizer + MultinomialNB", peer, test),
        peer,
        (with_accuracy(f"`{TEXTBOOK_BAYES}`", ours, test), ours, target),
    )


def _against_imports(bench, jobs, target):
    runs = bench.runs * (1 if bench.quick else _MORE_RUNS)
    imports, *costs = alternate([Job([python("-c", _IMPORTS)]), *jobs.values()], runs)
    rows = [(name, cost, target) for name, cost in zip(jobs, costs, strict=True)]
    ratios(f'`python -c "{_IMPORTS}"` ({runs} runs)', imports, *rows)


def _mails(bench):
    return many_mails(bench, bench.size(_MAILS))


def training_mail(bench):
    return public_maildirs(bench) / "mixed" / "train"


def median_mail(bench):
    """The test mail of median size."""
    mails = public_maildirs(bench).glob("mixed/test/*/cur/*")
    by_size = sorted((mail.stat().st_size, mail) for mail in mails)
    return by_size[len(by_size) // 2][1]


@cache
def trained_model(bench, source, trainer):
    store = bench.scratch() / "store"
    run(dgm("tokenize", source, "-s", store), dgm(trainer, "-s", store))
    return store / "model.joblib"


PARTS = {
    "speed.predict": predict,
    "speed.tokenize": tokenize,
    "speed.again": again,
    "speed.one-message": one_message,
    "speed.add-one": add_one,
    "speed.lm-next": lm_next,
    "speed.bayes": bayes,
    "speed.bayes-tenfold": bayes_tenfold,
    "speed.svm": svm,
    "speed.fasttext": against_fasttext,
}
