"""What every benchmark is given: the corpora, places to work in, and the way to time jobs."""

import json
import shutil
import tempfile
from functools import partial
from pathlib import Path

from tests.benchmarks.measure import Job, StepError, alternate, dgm, run

TEXTBOOK_BAYES = "train-nb --kind multinomial --alpha 1"
_QUICK_LINES = 400


class PeerMissingError(Exception):
    pass


class Bench:
    def __init__(self, corpora, folder, runs, quick):
        self.corpora, self.runs, self.quick = corpora, runs, quick
        self._generated = folder / ("quick" if quick else "full")

    def __enter__(self):
        self._generated.mkdir(parents=True, exist_ok=True)
        self._scratch = Path(tempfile.mkdtemp(prefix="scratch-", dir=self._generated))
        return self

    def __exit__(self, *failure):
        shutil.rmtree(self._scratch)

    def scratch(self):
        """A new folder for what dgm and its peers make, which never outlives this run."""
        return Path(tempfile.mkdtemp(dir=self._scratch))

    def generated(self, name, fill):
        """A folder of input that `fill(folder)` makes once, and that later runs find."""
        folder = self._generated / name
        if not folder.exists():
            draft = self.scratch()
            fill(draft)
            draft.rename(folder)
        return folder

    def corpus(self, name):
        """A folder of the corpora, such as text/20ng."""
        if not self.quick:
            return self.corpora / name
        return self.generated(name.replace("/", "-"), partial(_thin_out, self.corpora / name))

    def split(self, name):
        return train_and_test(self.corpus(name))

    def size(self, full):
        return full // 200 if self.quick else full

    def time(self, *jobs):
        return alternate(jobs, self.runs)

    def whole_job(self, train, test, *trainer, reading=()):
        """Tokenize into a new store, train and predict."""
        store = self.scratch() / "store"
        steps = [("tokenize", train, *reading), trainer, ("predict", test)]
        return Job([dgm(*step, "-s", store) for step in steps], partial(remove, store))


def remove(folder):
    if folder.exists():
        shutil.rmtree(folder)


def require(program):
    if not shutil.which(program):
        raise PeerMissingError(f"{program} is not installed (Debian: apt-get install {program})")
    return program


def expect(what, found, wanted):
    """A time means nothing unless the work was done."""
    if found != wanted:
        raise StepError(f"there are {found:,} {what}, where {wanted:,} were expected")


def stored(store):
    return json.loads(run(dgm("store", "info", "-s", store, "--format", "jsonl")).output)


def train_and_test(folder):
    return [next(folder.glob(f"{part}.*")) for part in ("train", "test")]


def lines_of(path):
    return path.read_bytes().decode().removesuffix("\n").split("\n")


def labels_of(path):
    if path.suffix == ".csv":
        return [line.partition(",")[0] for line in lines_of(path)[1:]]
    return [line.partition("\t")[0] for line in lines_of(path)]


def hits(cost, test):
    """Whether each prediction is right: dgm's rows, or a peer's bare labels."""
    truth = labels_of(test)
    expect("predictions", len(cost.rows), len(truth))
    guesses = [row[1] if len(row) > 1 else row[0].removeprefix("__label__") for row in cost.rows]
    return [guess == label for guess, label in zip(guesses, truth, strict=True)]


def accuracy(cost, test):
    right = hits(cost, test)
    return 100 * sum(right) / len(right)


def with_accuracy(name, cost, test):
    return f"{name} ({accuracy(cost, test):.1f}% right)"


def _thin_out(original, folder):
    for path in original.iterdir():
        lines = lines_of(path)
        kept = lines[:: max(1, len(lines) // _QUICK_LINES)]  # a header is line 0, so it stays
        (folder / path.name).write_text("\n".join(kept) + "\n", "utf-8")
