"""Whether a person's few corrections win over a shared base store."""

import email.parser
import email.utils
from collections import Counter, defaultdict

from tests.benchmarks.mail import public_maildirs
from tests.benchmarks.measure import dgm, run
from tests.benchmarks.report import say, table
from tests.corpora import deliver

_SENDERS, _MOST_MAILS = 5, 100
# The person's label, the base's, and how many of each sender's mails the person has.
_CASES = (("ham", "spam", 1), ("spam", "ham", 2))


def corrections(bench):
    mixed = public_maildirs(bench) / "mixed"
    learned, later = (_by_sender(mixed / part / "ham") for part in ("train", "test"))
    sizes = Counter({sender: len(paths) for sender, paths in learned.items() if sender})
    senders = [sender for sender, size in sizes.most_common() if size <= _MOST_MAILS][:_SENDERS]
    disputed = {str(path) for sender in senders for path in later[sender]}
    say(
        f"The base is mixed/train, with its {sum(sizes[sender] for sender in senders)} mails from "
        f"{len(senders)} senders under the label that the person does not give them. Each cell "
        "counts the verdicts ham / unsure / spam on mixed/test."
    )
    rows = []
    for ours, theirs, count in _CASES:
        folder = bench.scratch()
        for sender, paths in learned.items():
            for number, path in enumerate(paths):
                place = f"own/{ours}" if number < count else f"base/{theirs}"
                place = place if sender in senders else "base/ham"
                deliver(folder / place, path.name.partition(":")[0], path.read_bytes())
        spam = f"spam={mixed / 'train' / 'spam'}"
        run(dgm("tokenize", folder / "base", spam, "-s", folder / "base-store"))
        run(dgm("tokenize", f"{ours}={folder / 'own' / ours}", "-s", folder / "own-store"))
        for trainer in ("train-svm", "train-nb"):
            for store in ("empty", "own-store"):
                options = ("-s", folder / store, "-m", folder / f"{trainer}-{store}.joblib")
                training = dgm(trainer, "--base", folder / "base-store", *options)
                found = run(training, dgm("predict", mixed / "test", *options)).rows
                own = f"{count} of each as {ours}" if store == "own-store" else "nothing"
                rows.append((theirs, own, trainer, *_tallies(found, disputed)))
    columns = ("The base has them as", "The person has", "Trainer")
    table((*columns, "Their later mail", "Other good mail", "Spam"), rows)


def _by_sender(maildir):
    """The mail of a mailing list has no sender here."""
    paths = defaultdict(list)
    for path in sorted(maildir.glob("cur/*")):
        headers = email.parser.BytesHeaderParser().parsebytes(path.read_bytes())
        sender = email.utils.parseaddr(str(headers["from"]))[1].lower()
        paths[None if headers["list-id"] else sender].append(path)
    return paths


def _tallies(predictions, disputed):
    counts = Counter(
        ("later" if path in disputed else path.split("/")[-3], verdict)
        for path, _, _, verdict in predictions
    )
    return [
        " / ".join(f"{counts[kind, verdict]:,}" for verdict in ("ham", "unsure", "spam"))
        for kind in ("later", "ham", "spam")
    ]


PARTS = {"mail.sharing": corrections}
