"""Read sources as the commands do, for tests with too many cases to start a process for each."""

import pickle

from dgm_cli.records import Document, Notice, Unreadable
from dgm_cli.sources.listing import parse_sources
from dgm_cli.sources.options import ReadOptions
from dgm_cli.sources.reader import worker_batches
from dgm_cli.sources.survey import files_of


class Reading:
    def __init__(self, *arguments, **options):
        sources = parse_sources([str(argument) for argument in arguments])
        options, notes = ReadOptions(**{"needs_labels": True, **options}), []
        files = (file for source in sources for file in files_of(source, options, notes.append))
        self.batches = list(worker_batches(files, options))
        records = [r for p in self.batches for r in pickle.loads(pickle.dumps(p)).records()]
        self.documents = [r for r in records if isinstance(r, Document)]
        self.skipped = [r for r in records if isinstance(r, Unreadable)]
        self.notes = "\n".join(notes + [r.message for r in records if isinstance(r, Notice)])

    @property
    def pairs(self):
        return [(document.label, document.text) for document in self.documents]

    @property
    def cells(self):
        return [dict(document.cells) for document in self.documents]

    def twin(self, *arguments, **options):
        """Read as a model trained on this reading would."""
        first = self.documents[0]
        trained = {"trained_form": first.form, "trained_layout": first.layout}
        return Reading(*arguments, needs_labels=False, **trained, **options)


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path
