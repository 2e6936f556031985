"""A store that its owner has opened to a group, as docs/mail-sharing.md says, stays open."""

import os
import subprocess

import pytest

from tests.driver import EXECUTABLE, clean_environment, program
from tests.mail.maildirs import tree

OWNER, GROUP = 4321, 8765
# Root without its powers is an ordinary other user, and can still reach the Python under test.
STRANGER = ("--bounding-set=-all", "--clear-groups")
MEMBER = ("--bounding-set=-all", f"--groups={GROUP}")
# The owner may read anything, for that same Python, but writes as anybody does.
AS_OWNER = (
    *(f"--reuid={OWNER}", f"--regid={OWNER}", f"--groups={GROUP}"),
    *("--inh-caps=+dac_read_search", "--ambient-caps=+dac_read_search"),
)


def run_as(who, *command):
    return subprocess.run(
        [program("setpriv"), *who, *map(str, command)],
        capture_output=True,
        text=True,
        env=clean_environment(),
        umask=0o077,
    )


@pytest.mark.slow
def test_a_shared_store_stays_readable_to_its_group_and_to_nobody_else(dgm):
    if os.geteuid() or run_as(AS_OWNER, "true").returncode or run_as(MEMBER, "true").returncode:
        pytest.skip("it takes root to act as two users")
    home = dgm.folder / "owner"
    home.mkdir()
    os.chown(home, OWNER, OWNER)
    base = home / "base"

    def owner(*command):
        result = run_as(AS_OWNER, *command)
        assert result.returncode == 0, result.stderr

    def train_as(who):
        return run_as(who, EXECUTABLE, "train-nb", "--base", base, "-s", dgm.store)

    owner(EXECUTABLE, "tokenize", dgm.write("1.tsv", "a\tapple\nb\tbean\n"), "-s", base)
    refused = train_as(MEMBER)
    assert refused.returncode == 74
    assert "cannot read the base" in refused.stderr

    owner("chgrp", "-R", GROUP, base)
    owner("chmod", "-R", "g+rX", base)
    owner(EXECUTABLE, "tokenize", dgm.write("2.tsv", "c\tcorn\n"), "-s", base)
    owner(EXECUTABLE, "senders", "block", "@example.org", "-s", base)
    owner(EXECUTABLE, "store", "compact", "-s", base)
    dgm("tokenize", dgm.write("3.tsv", "d\tdate\n"), "-s", base)  # as root's cron job would
    files = [path for path in base.rglob("*.*") if path.suffix != ".lock"]
    access = {(s.st_uid, s.st_gid, s.st_mode & 0o777) for s in map(os.stat, files)}
    assert access == {(OWNER, GROUP, 0o640)}

    before = tree(base)
    assert train_as(MEMBER).returncode == 0
    assert list(dgm.json("inspect")[0]["classes"]) == ["a", "b", "c", "d"]
    assert run_as(MEMBER, EXECUTABLE, "forget", "--label", "a", "-s", base).returncode == 74
    assert tree(base) == before
    assert train_as(STRANGER).returncode == 74
