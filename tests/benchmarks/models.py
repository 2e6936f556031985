"""The kernel SVM, the network, tables and the language model."""

from tests.benchmarks.bench import accuracy, with_accuracy
from tests.benchmarks.measure import Job, dgm, peer_script, run
from tests.benchmarks.report import (
    COST_COLUMNS,
    MB,
    Target,
    cost_cells,
    figures,
    ratios,
    say,
    table,
)

_ACCURACIES = (
    ("tables/svmguide1", "train-svm --kernel rbf -C 2 --gamma 2", Target("=", 96.875, 0.1)),
    ("tables/mushroom", "train-nb", Target("≥", 95.8)),
    ("tables/letter", "train-nn", Target("≥", 93)),
    ("text/20ng", "train-nn", Target("≥", 85)),
)
_PERPLEXITIES = (
    ("--order 1", Target("=", 639.8, 0.05)),
    ("--order 5 --smoothing dirichlet", Target("≤", 160)),
    ("--order 5 --smoothing kneser-ney", Target("=", 141.2, 0.5)),
)
_COST, _GAMMA = 10, 1
_UNITS, _EPOCHS = 128, 10


def accuracies(bench):
    rows = []
    for name, command, target in _ACCURACIES:
        train, test = bench.split(name)
        reading = ["--table"] if name.startswith("tables") else []
        cost = run(*bench.whole_job(train, test, *command.split(), reading=reading).steps)
        rows.append((f"{name}, `{command}`: accuracy %", accuracy(cost, test), target))
    figures(*rows)


def kernel(bench):
    train, test = bench.split("tables/letter")
    calibrated = f"train-svm --kernel rbf -C {_COST} --gamma {_GAMMA}"
    commands = [f"{calibrated} --no-calibrate", calibrated]
    peer, *ours = bench.time(
        Job([peer_script("kernel", _COST, _GAMMA, train, test)]),
        *(bench.whole_job(train, test, *c.split(), reading=["--table"]) for c in commands),
    )
    say("letter: read, train and predict. SVC is not asked for probabilities.")
    ratios(
        with_accuracy("SVC", peer, test),
        peer,
        *(
            (with_accuracy(f"`{command}`", cost, test), cost, Target("≤", 1))
            for command, cost in zip(commands, ours, strict=True)
        ),
    )


def network(bench):
    train, test = bench.split("text/20ng")
    command = f"train-nn --hidden {_UNITS} --epochs {_EPOCHS}"
    peer, ours = bench.time(
        Job([peer_script("network", _UNITS, _EPOCHS, train, test)]),
        bench.whole_job(train, test, *command.split()),
    )
    say(
        "20ng: read, train and predict, on tf-idf of the words in two documents. `--epochs` limits "
        "dgm's trial run, which may stop sooner and is then repeated on all rows; both are timed."
    )
    ratios(
        with_accuracy("MLPClassifier", peer, test),
        peer,
        (with_accuracy(f"`{command}`", ours, test), ours, Target("≤", 0.2)),
    )


def language(bench):
    train, test = bench.split("ptb")
    store = ("-s", bench.scratch() / "store")
    run(dgm("tokenize", train, "--lines", "--pretokenized", *store))
    jobs = [Job([dgm("lm-score", test, *options.split(), *store)]) for options, _ in _PERPLEXITIES]
    rows = []
    for (options, target), cost in zip(_PERPLEXITIES, bench.time(*jobs), strict=True):
        perplexity, memory = float(cost.rows[0][3]), Target("<", 1000).judge(cost.summed / MB)
        judged = (f"{perplexity:.2f}", target.judge(perplexity))
        rows.append((f"`lm-score {options}`", *judged, *cost_cells(cost), memory))
    table(("Penn Treebank", "Test perplexity", "Target", *COST_COLUMNS, "Target, MB"), rows)


PARTS = {
    "models.accuracy": accuracies,
    "models.kernel": kernel,
    "models.network": network,
    "models.language": language,
}
