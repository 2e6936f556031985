import shutil
from contextlib import ExitStack

import pytest

from tests.driver import Dgm
from tests.mail.conftest import trained_store
from tests.spamd.servers import serving


@pytest.fixture(scope="session")
def spam_store(dgm_in):
    return trained_store(dgm_in("served"), ["ham", "spam"], 100)


@pytest.fixture(scope="session")
def contrary_model(dgm_in, spam_store):
    """It takes ham for spam and spam for ham, so a verdict shows which model gave it."""
    dgm = dgm_in("contrary")
    dgm("tokenize", f"ham={spam_store.parent}/spam", f"spam={spam_store.parent}/ham")
    dgm("train-svm")
    return dgm.model


@pytest.fixture
def dgm(tmp_path, fork_server, spam_store):
    """The command, with a spam model in its default store."""
    command = Dgm(tmp_path, fork_server)
    shutil.copytree(spam_store, command.store)
    return command


@pytest.fixture(scope="session")
def server(dgm_in, spam_store):
    """One for all the tests that leave its model as it is."""
    dgm = dgm_in("server")
    shutil.copytree(spam_store, dgm.store)
    with serving(dgm, "--socket-mode", "666", "--listen", "127.0.0.1:0", jobs=2) as running:
        yield running


@pytest.fixture
def serve(dgm):
    """Starts a server of the test's own."""
    with ExitStack() as running:
        yield lambda *options, **settings: running.enter_context(serving(dgm, *options, **settings))
