import signal

import pytest
from hypothesis import HealthCheck, settings
from threadpoolctl import threadpool_limits

from tests.corpora import ABSENT, corpora_folder, lay_out_mail, public_mails
from tests.driver import ROOT, SAMPLES, Dgm, ForkServer
from tests.mail.maildirs import seed_mail
from tests.modules import import_every_module

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=60,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")
# A shell starts background jobs with Ctrl-C ignored, which the commands under test would inherit.
signal.signal(signal.SIGINT, signal.default_int_handler)


def pytest_report_header():
    """Python prefers a compiled module, so a change to its source would go untested."""
    return [
        f"WARNING: {source.relative_to(ROOT)} changed after it was compiled. Run `make test`."
        for compiled in ROOT.glob("dgm_cli/*/*.so")
        for source in compiled.parent.glob(compiled.name.partition(".")[0] + ".py")
        if source.stat().st_mtime > compiled.stat().st_mtime and source.parent.name != "kernels"
    ]


def pytest_itemcollected(item):
    if "corpora" in item.fixturenames:
        item.add_marker("slow")


def pytest_collection_finish():
    """Hypothesis draws on the constants of whichever of our modules are imported.

    With all of them imported, a test's examples do not depend on the tests that ran before it.
    """
    import_every_module()


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_setup(item):
    seed_mail(item.nodeid)


@pytest.fixture(scope="session", autouse=True)
def _one_blas_thread():
    """As in the command. With more, a network's last digits may differ from the command's."""
    with threadpool_limits(1, "blas"):
        yield


@pytest.fixture(scope="session")
def fork_server():
    with ForkServer("-m", "tests.fork_server") as server:
        yield server


@pytest.fixture(scope="session")
def saboteur():
    """A fork server that can make trouble on request; see `saboteur.py`."""
    with ForkServer("-m", "tests.saboteur") as server:
        yield server


@pytest.fixture
def dgm(tmp_path, fork_server):
    """Runs the command in `tmp_path`, so that the default store is `tmp_path / "dgm-store"`."""
    return Dgm(tmp_path, fork_server)


@pytest.fixture(scope="session")
def dgm_in(tmp_path_factory, fork_server):
    """Makes a `dgm` in a new folder, for fixtures that outlive one test."""
    return lambda name: Dgm(tmp_path_factory.mktemp(name), fork_server)


@pytest.fixture(scope="session")
def samples():
    return SAMPLES


@pytest.fixture(scope="session")
def corpora():
    folder = corpora_folder()
    if not folder.is_dir():
        pytest.skip(ABSENT)
    return folder


@pytest.fixture(scope="session")
def public_mail(corpora, tmp_path_factory):
    """The SpamAssassin corpus as Maildirs: {mixed,cross}/{train,test}/{ham,spam}. Read only."""
    folder = tmp_path_factory.mktemp("public-mail")
    lay_out_mail(public_mails(corpora), folder)
    return folder
