"""Random histories of a store, against a plain account of what it should hold."""

import random
from collections import Counter

import pytest

from dgm_cli.ingestion.export import export_store
from dgm_cli.ingestion.forget import forget
from dgm_cli.ingestion.import_ import import_store
from dgm_cli.ingestion.maintenance import check_store, compact_store
from dgm_cli.ingestion.tokenize import tokenize
from dgm_cli.ingestion.update import UpdateOptions
from dgm_cli.records import SILENT, Source
from dgm_cli.sources.options import Inputs, ReadOptions
from tests.store.stores import ROWS, files, held, leftovers, maildir

LABELS = ("ham", "spam", "news")


class World:
    """Mail moves between a Maildir for each label; each label has a file of repetitive lines."""

    def __init__(self, dgm, seed):
        self.dgm, self.store, self.random = dgm, dgm.store, random.Random(seed)
        self.folder_of, self.lines = {}, {label: [] for label in LABELS}  # on the disk
        self.mails, self.rows = {}, Counter()  # in the store: text -> label; (label, text) -> n
        for label in LABELS:
            maildir(dgm, label)
            dgm.write(f"{label}.txt", "")
        self.tokenize()

    def expected(self):
        pairs = [*self.rows.elements(), *((label, text) for text, label in self.mails.items())]
        return sorted(f"{label}: {text}" for label, text in pairs)

    def deliver_move_or_delete(self):
        text, label = f"m{self.random.randrange(15)}", self.random.choice([*LABELS, None])
        if old := self.folder_of.pop(text, None):
            (self.dgm.folder / old / "cur" / f"{text}:2,S").unlink()
        if label:
            maildir(self.dgm, label, text)
            self.folder_of[text] = label

    def edit_lines(self):
        label = self.random.choice(LABELS)
        kept = [line for line in self.lines[label] if self.random.random() < 0.8]
        self.lines[label] = kept + [f"{label}{self.random.randrange(3)}" for _ in range(2)]
        self.random.shuffle(self.lines[label])
        self.dgm.write(f"{label}.txt", "".join(f"{line}\n" for line in self.lines[label]))

    def tokenize(self, sync=False):
        labels = self.random.sample(LABELS, self.random.randint(1, 3))
        tokenize(self._inputs(labels), self.store, options=UpdateOptions(sync=sync, force=sync))
        if sync:
            self._drop(labels)
        self.mails |= {text: label for text, label in self.folder_of.items() if label in labels}
        self.rows |= Counter((label, line) for label in labels for line in self.lines[label])

    def sync(self):
        self.tokenize(sync=True)

    def forget_sources(self):
        label = self.random.choice(LABELS)
        forget(self.store, self._inputs([label]))
        self.mails = {t: had for t, had in self.mails.items() if self.folder_of.get(t) != label}
        self.rows -= Counter((label, line) for line in self.lines[label])

    def forget_line(self):
        if self.rows:
            label, line = self.random.choice(list(self.rows))
            path = self.dgm.write("line.txt", f"{line}\n")
            forget(self.store, Inputs((Source(str(path)),), ReadOptions(lines=True)))
            self.rows -= Counter([(label, line)])

    def forget_label(self):
        if self.mails:
            label = self.random.choice(list(self.mails.values()))
            forget(self.store, label=label)
            self._drop([label])

    def compact(self):
        compact_store(self.store, SILENT)

    def move_house(self):
        export_store(self.store, self.dgm.folder / "all.jsonl")
        self.store = self.store.with_name(f"store-{self.random.random()}")
        import_store(self.store, str(self.dgm.folder / "all.jsonl"))

    def _drop(self, labels):
        self.mails = {text: label for text, label in self.mails.items() if label not in labels}
        self.rows = Counter({row: n for row, n in self.rows.items() if row[0] not in labels})

    def _inputs(self, labels):
        paths = [(self.dgm.folder / f"{x}{end}", x) for x in labels for end in ("", ".txt")]
        return Inputs(tuple(Source(str(p), label) for p, label in paths), ReadOptions(lines=True))


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(4))
def test_a_random_history_leaves_what_the_reference_holds(dgm, seed):
    world = World(dgm, seed)
    odds = {world.deliver_move_or_delete: 12, world.edit_lines: 6, world.tokenize: 8, world.sync: 3}
    odds |= {world.forget_sources: 2, world.forget_line: 4, world.forget_label: 1}
    odds |= {world.compact: 1, world.move_house: 1}
    for number, step in enumerate(world.random.choices(list(odds), list(odds.values()), k=150)):
        step()
        assert held(world.store) == world.expected(), (number, step.__name__)
    check_store(world.store, SILENT)
    assert not leftovers(world.store)


def test_forgetting_equals_never_adding_and_compaction_wipes_the_words(dgm):
    private = "ham,zanzibar lunch\nsecrets,quixotic cash\n"
    dgm("tokenize", dgm.write("a.csv", ROWS), dgm.write("diary.csv", "label,text\n" + private))
    dgm("tokenize", "a.csv", "-s", "never")
    dgm("forget", "diary.csv")
    for trainer in (["train-nb", "--kind", "multinomial"], ["train-nb", "--kind", "bernoulli"]):
        dgm(*trainer)
        dgm(*trainer, "-s", "never")
        assert dgm.model.read_bytes() == (dgm.folder / "never/model.joblib").read_bytes()

    def traces():
        everything = b"".join(files(dgm.store).values())
        return [word in everything for word in (b"zanzibar", b"quixotic", b"secrets", b"diary")]

    assert all(traces())
    dgm("store", "compact")
    assert not any(traces())
