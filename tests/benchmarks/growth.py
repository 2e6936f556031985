"""How the cost of training grows with the number of labels, and of a table's columns."""

from functools import partial
from string import ascii_lowercase

import numpy as np

from tests.benchmarks.bench import accuracy, lines_of, train_and_test, with_accuracy
from tests.benchmarks.measure import Job, dgm, peer_script, run
from tests.benchmarks.report import COST_COLUMNS, MB, Target, cost_cells, ratios, say, table

_LABELS, _MOST_LABELS = 1_000, 10_000
_TRAINING_DOCUMENTS, _WORDS = 5, 20  # of a label, which has one more to test on; of a document
_OWN_WORDS, _OWN_SHARE = 10, 0.2
_ROWS, _COLUMNS = 1_000, (100, 1_000)
_TELLING_COLUMNS = 10
_TABLE_TRAINERS = ("train-nb", "train-svm", "train-svm --kernel rbf", "train-nn")


def labels(bench):
    count = _shrunken(bench, _LABELS)
    for wording in _WORDINGS:
        train, test = _labelled_texts(bench, wording, count)
        peer, bayes, svm = bench.time(
            Job([peer_script("text", "svm", train, test)]),
            bench.whole_job(train, test, "train-nb"),
            bench.whole_job(train, test, "train-svm"),
        )
        say(f"{count:,} labels, {wording} words: tokenize, train and predict.")
        ratios(
            with_accuracy("TfidfVectorizer + LinearSVC", peer, test),
            peer,
            (with_accuracy("`train-nb`", bayes, test), bayes, Target("≤", 0.25)),
            (with_accuracy("`train-svm`", svm, test), svm, Target("≤", 0.75)),
        )


def label_limit(bench):
    """Each is run once, since it is the memory that has a target."""
    count, rows = _shrunken(bench, _MOST_LABELS), []
    for wording in _WORDINGS:
        train, test = _labelled_texts(bench, wording, count)
        store = bench.scratch() / "store"
        run(dgm("tokenize", train, "-s", store))
        for trainer in ("train-nb", "train-svm"):
            model = bench.scratch() / "model.joblib"
            cost = run(dgm(trainer, "-s", store, "-m", model))
            right = accuracy(run(dgm("predict", test, "-m", model)), test)
            outcome = f"{model.stat().st_size / MB:,.0f} MB", f"{right:.1f}"
            verdict = Target("<", 2_000).judge(cost.summed / MB)
            rows.append((wording, f"`{trainer}`", *outcome, *cost_cells(cost), verdict))
    say(f"{count:,} labels.")
    table(("Words", "Work", "Model", "Right, %", *COST_COLUMNS, "Target, MB"), rows)


def columns(bench):
    (few, many), rows = (_shrunken(bench, count) for count in _COLUMNS), []
    for kind, numeric_share in {"numeric": 1.0, "categorical": 0.0, "mixed": 0.5}.items():
        sheets = [_sheets(bench, kind, numeric_share, count) for count in (few, many)]
        for trainer in _TABLE_TRAINERS:
            words = trainer.split()
            costs = bench.time(*(bench.whole_job(*s, *words, reading=["--table"]) for s in sheets))
            cells = [
                with_accuracy(f"{cost.wall:.2f} s", cost, test)
                for cost, (_, test) in zip(costs, sheets, strict=True)
            ]
            ratio = costs[1].wall / costs[0].wall
            verdict = Target("≤", 12).judge(ratio)
            rows.append((kind, f"`{trainer}`", *cells, f"{ratio:.1f}", verdict))
    say(f"Tables of {_ROWS:,} rows: tokenize, train, and predict as many more.")
    table(("Columns", "Work", f"{few:,} columns", f"{many:,}", "Ratio", "Target"), rows)


def _shrunken(bench, count):
    return count // 10 if bench.quick else count


def _labelled_texts(bench, wording, count):
    def fill(folder):
        shape = count, _TRAINING_DOCUMENTS + 1, _WORDS
        words = _WORDINGS[wording](bench, np.random.default_rng(0), shape)
        for part, documents in (("train", words[:, :-1]), ("test", words[:, -1:])):
            lines = (
                f"label{label}\t{' '.join(document)}\n"
                for label, own in enumerate(documents)
                for document in own
            )
            (folder / f"{part}.tsv").write_text("".join(lines), "utf-8")

    return train_and_test(bench.generated(f"labels-{wording}-{count}".replace(" ", "-"), fill))


def _topical_words(bench, random, shape):
    """Words as common as Zipf's law has them, and among them a few that the label favours."""
    vocabulary = _made_up_words(random, 50_000)
    chances = 1 / np.arange(1, len(vocabulary) + 1)
    common = random.choice(vocabulary, shape, p=chances / chances.sum())
    favoured = random.choice(vocabulary, (shape[0], 1, _OWN_WORDS))
    own = np.take_along_axis(favoured, random.integers(_OWN_WORDS, size=shape), axis=2)
    return np.where(random.random(shape) < _OWN_SHARE, own, common)


def _random_words(size, bench, random, shape):
    """Nothing can be learned from these, which is the hardest case for a solver."""
    return random.choice(_made_up_words(random, size), shape)


def _real_words(bench, random, shape):
    """Each label is a passage of 20ng, cut into documents."""
    lines = lines_of(bench.corpora / "text/20ng/train.tsv")
    words = [word for line in lines for word in line.partition("\t")[2].split() if word.isalpha()]
    return random.permuted(np.array(words[: np.prod(shape)], object).reshape(shape), axis=1)


def _made_up_words(random, count):
    letters = random.choice(list(ascii_lowercase), (count, 9)).tolist()
    lengths = random.integers(3, 10, count)
    return np.array(["".join(word[:n]) for word, n in zip(letters, lengths, strict=True)], object)


def _sheets(bench, kind, numeric_share, count):
    """Three classes, which move the means of the first few columns."""

    def fill(folder):
        random = np.random.default_rng(0)
        means = np.zeros((3, count))
        means[:, :_TELLING_COLUMNS] = random.normal(size=(3, _TELLING_COLUMNS))
        is_numeric = random.random(count) < numeric_share
        header = ",".join(["label", *(f"c{column}" for column in range(count))])
        for part in ("train", "test"):
            classes = random.integers(len(means), size=_ROWS)
            values = means[classes] + random.normal(size=(_ROWS, count))
            grades = np.array(list("abcde"))[np.digitize(values, [-1.5, -0.5, 0.5, 1.5])]
            cells = np.where(is_numeric, np.char.mod("%.4f", values), grades).tolist()
            lines = (f"class{n},{','.join(row)}" for n, row in zip(classes, cells, strict=True))
            (folder / f"{part}.csv").write_text("\n".join([header, *lines, ""]), "utf-8")

    return train_and_test(bench.generated(f"columns-{kind}-{count}", fill))


_WORDINGS = {
    "topical": _topical_words,
    "500 random": partial(_random_words, 500),
    "50000 random": partial(_random_words, 50_000),
    "real": _real_words,
}

PARTS = {"growth.labels": labels, "growth.label-limit": label_limit, "growth.columns": columns}
