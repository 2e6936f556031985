"""Runs each `sh` block of the docs, and so every `--help` example, in a home made for it."""

import csv
import re
import shutil
import subprocess

import openpyxl
import pytest

from tests.corpora import deliver
from tests.driver import EXECUTABLE, ROOT, SAMPLES, clean_environment

# The mail guide's recipes run against the real mail programs, in tests/mail.
RECIPES = {ROOT / "docs/mail.md", ROOT / "docs/mail-recipes.md"}
PAGES = [ROOT / "README.md", *sorted(set((ROOT / "docs").glob("*.md")) - RECIPES)]


def blocks_of(page, language="sh"):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text("utf-8"), re.S | re.M)


def scripts():
    """A page's blocks may build on each other, but the reference's must each stand alone."""
    for page in PAGES:
        if page.name == "commands.md":
            for block in blocks_of(page):
                if not block.startswith("dgm serve"):  # which never ends; tests/spamd runs it
                    yield pytest.param(block, id=" ".join(block.split()[1:3]))
        elif blocks := blocks_of(page):
            yield pytest.param("".join(blocks), id=page.name)


@pytest.fixture(scope="module")
def furnished(dgm_in):
    """A trained filter, and the files that the examples name."""
    dgm = dgm_in("home")
    home = dgm.folder
    (home / "sample_corpora").symlink_to(SAMPLES)
    for label, maildir in (("ham", "Maildir"), ("spam", "Maildir/.Junk")):
        for number, mail in enumerate(sorted((SAMPLES / "mail" / label / "cur").glob("1*"))):
            deliver(home / maildir, mail.name, mail.read_bytes())
            if number < 10:
                deliver(home / "held" / label, mail.name, mail.read_bytes())
    for name in ("message.eml", "private.eml"):
        shutil.copy(mail, home / name)
    dgm("tokenize", "ham=Maildir", "spam=Maildir/.Junk")
    dgm("train-svm")
    dgm("tokenize", SAMPLES / "topics" / "train.tsv", "-s", "topics")
    dgm("train-svm", "-s", "topics", "-m", "topics.joblib")
    dgm("store", "export", "backup.jsonl")
    shutil.copytree(dgm.store, home / ".dgm")

    rows = [(r["label"], r["text"]) for r in dgm.json("tokenize", "--print", "held")]
    for name in ("test.csv", "reviews.csv"):
        with (home / name).open("w", encoding="utf-8", newline="") as stream:
            csv.writer(stream).writerows([("label", "text"), *rows])
    workbook = openpyxl.Workbook()
    for row in [("label", "text"), *rows, (None, "Is the meeting still on?")]:
        workbook.active.append(row)
    for name in ("survey.xlsx", "tickets.xlsx"):
        workbook.save(home / name)
    dgm.write("test.txt", "Please let me know by Friday.\n")
    return home


@pytest.fixture
def shell(furnished, tmp_path):
    home = shutil.copytree(furnished, tmp_path / "home", symlinks=True)
    environment = clean_environment()
    environment |= {"HOME": str(home), "PATH": f"{EXECUTABLE.parent}:{environment['PATH']}"}

    def run(script):
        command = ["bash", "-exo", "pipefail", "-c", script]
        done = subprocess.run(command, cwd=home, env=environment, capture_output=True, input=b"")
        assert done.returncode == 0, done.stderr.decode()
        return done.stdout.decode()

    return run


@pytest.mark.slow
@pytest.mark.parametrize("script", list(scripts()))
def test_the_examples_run(shell, script):
    shell(script)


def roughly(transcript):
    """The last digits of a solver's answer may differ between processors."""
    return re.sub(r"(\.\d\d)\d+", r"\1", transcript).strip()


def test_the_transcript_in_the_readme_is_real(shell):
    (transcript,) = blocks_of(ROOT / "README.md", "console")
    shell("rm -r dgm-store")
    for command, shown in re.findall(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", transcript, re.M):
        # On a terminal, results come as a table.
        as_table = " --format table" * bool(re.search("rank-features|predict|lm-next", command))
        assert roughly(shell(command + as_table)) == roughly(shown), command


@pytest.mark.slow
def test_the_demo_classifies_the_inbox_and_sorts_an_untidy_account(shell):
    shown = shell("sh sample_corpora/demo.sh")
    for name in ("tokenize", "train-nb", "rank-features", "train-svm", "predict", "lm-next"):
        assert f"dgm {name}" in shown
    last = shown.rpartition("$ dgm predict mail/inbox")[2]
    assert len(re.findall(r"^mail/inbox/new/\S+ +(?:ham|spam) ", last, re.M)) == 12
    moved = re.findall(r"^Maildir/new/\S+\tspam\t\S+/.Junk$", last, re.M)
    explained = re.findall(r"\tspam\t.*\tmoved\t.* \+\d", last)
    assert len(explained) == len(moved) >= 3
    assert "by rule: " in last
    assert last.endswith("all is well\n")


@pytest.mark.parametrize("page", [*PAGES, *sorted(RECIPES)], ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings]
