import os
import shutil
import tempfile
from pathlib import Path

import pytest

from tests.driver import Dgm
from tests.mail.dovecot import Dovecot
from tests.mail.maildirs import Maildir, mail


def trained_store(dgm, labels, each):
    for label in labels:
        folder = Maildir(dgm.folder / label).create()
        for number in range(each):
            folder.deliver(mail(label, number=f"{label.encode().hex()}.{number}"), "S")
    dgm("tokenize", *(f"{label}={label}" for label in labels))
    dgm("train-nb")
    return dgm.store


@pytest.fixture(scope="session")
def spam_store(dgm_in):
    return trained_store(dgm_in("spam"), ["ham", "spam"], 100)


@pytest.fixture(scope="session")
def topic_model(dgm_in):
    return trained_store(dgm_in("topics"), ["work", "family", "体育"], 20) / "model.joblib"


@pytest.fixture
def dgm(tmp_path, saboteur, spam_store):
    """The command, with a spam model in its default store."""
    command = Dgm(tmp_path, saboteur)
    shutil.copytree(spam_store, command.store)
    return command


@pytest.fixture
def inbox(tmp_path):
    return Maildir(tmp_path / "Maildir").create()


@pytest.fixture
def junk(inbox):
    return inbox / ".Junk"


@pytest.fixture
def dovecot():
    with tempfile.TemporaryDirectory() as home:  # pytest's own folder is closed to other users
        yield Dovecot(Path(home))


@pytest.fixture
def other_file_system(tmp_path):
    if not os.access("/dev/shm", os.W_OK) or os.stat("/dev/shm").st_dev == tmp_path.stat().st_dev:
        pytest.skip("there is no second file system to write to")
    with tempfile.TemporaryDirectory(dir="/dev/shm") as folder:
        yield Path(folder)
