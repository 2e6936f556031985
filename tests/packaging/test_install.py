"""Each way of installing gives a `dgm` that does the main job from another directory."""

import os
import shutil
import subprocess
import sys
import tarfile
from pathlib import Path

import pytest

from tests.driver import ROOT, SAMPLES, clean_environment

pytestmark = pytest.mark.packaging

UV = Path(sys.executable).with_name("uv")


def run(*command, cwd=None, stdin=None, **environment):
    done = subprocess.run(
        list(map(str, command)),
        cwd=cwd,
        input=stdin,
        env=clean_environment() | {name: str(value) for name, value in environment.items()},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def find_python(version):
    pyenv = Path(os.environ.get("PYENV_ROOT", Path.home() / ".pyenv"))
    for found in [
        *pyenv.glob(f"versions/{version}.*/bin/python"),
        shutil.which(f"python{version}"),
    ]:
        if found and subprocess.run([found, "-V"], capture_output=True).returncode == 0:
            return found
    pytest.skip(f"python{version} is neither on PATH nor in pyenv")


@pytest.fixture(params=["3.11", "3.12", "3.13"])
def python(request):
    return find_python(request.param)


@pytest.fixture(scope="module")
def checkout(tmp_path_factory):
    """A repository of the files as they are now, without anything that has been built."""
    folder = tmp_path_factory.mktemp("checkout")
    names = run("git", "ls-files", "-z", "--cached", "--others", "--exclude-standard", cwd=ROOT)
    for name in filter(lambda name: (ROOT / name).is_file(), names.split("\0")):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(ROOT / name, folder / name)
    run("git", "init", "-q", cwd=folder)
    run("git", "add", ".", cwd=folder)
    run("git", "-c", "user.name=t", "-c", "user.email=t@example.org", "commit", "-qm.", cwd=folder)
    return folder


@pytest.fixture(scope="module")
def sdist(checkout, tmp_path_factory):
    folder = tmp_path_factory.mktemp("sdist")
    run(UV, "build", "--sdist", "--python", sys.executable, "--out-dir", folder, checkout)
    return next(folder.glob("*.tar.gz"))


def install(python, folder, *arguments, **environment):
    run(UV, "venv", "--python", python, folder / "venv")
    # A wheel that uv built earlier would hide whether this build works.
    fresh = "--refresh-package", "dgm-cli", "--compile-bytecode"
    run(UV, "pip", "install", "--python", folder / "venv", *fresh, *arguments, **environment)
    return folder / "venv" / "bin" / "dgm"


def assert_does_the_main_job(dgm, folder, kernels="compiled"):
    def command(*arguments, stdin=None):
        return run(dgm, *arguments, cwd=folder, stdin=stdin)

    mail = SAMPLES / "mail"
    assert f"({kernels} kernels)" in command("--version")
    command("tokenize", f"ham={mail}/ham", f"spam={mail}/spam", "--stop-words", "english,chinese")
    assert len(command("rank-features", "--top", "5").splitlines()) == 5
    assert command("lm-next", "--label", "spam", "click").split()[1].startswith("0.")
    for trainer in ("train-nb", "train-svm"):
        command(trainer)
        labels = [row.split("\t")[1] for row in command("predict", mail / "inbox").splitlines()]
        assert labels[:3] == ["ham", "spam", "ham"]
        assert len(labels) == 12


def test_a_wheel(python, sdist, tmp_path):
    run(UV, "build", "--wheel", "--python", python, "--out-dir", tmp_path, sdist)
    assert_does_the_main_job(install(python, tmp_path, *tmp_path.glob("*.whl")), tmp_path)


def test_the_sdist(python, sdist, tmp_path):
    assert_does_the_main_job(install(python, tmp_path, shutil.copy(sdist, tmp_path)), tmp_path)


def test_pip_from_git(python, checkout, tmp_path):
    run(UV, "venv", "--python", python, tmp_path / "venv")
    pip = sys.executable, "-m", "pip", "--python", tmp_path / "venv"
    run(*pip, "install", "--no-compile", f"git+{checkout.as_uri()}")
    assert_does_the_main_job(tmp_path / "venv" / "bin" / "dgm", tmp_path)


def test_uv_tool(python, checkout, tmp_path):
    source = shutil.copytree(checkout, tmp_path / "source")
    places = {"UV_TOOL_DIR": tmp_path / "tools", "UV_TOOL_BIN_DIR": tmp_path / "bin"}
    run(UV, "tool", "install", "--python", python, source, **places)
    shutil.rmtree(source)
    assert_does_the_main_job(tmp_path / "bin" / "dgm", tmp_path)


def test_without_a_c_compiler(sdist, tmp_path):
    source = shutil.copy(sdist, tmp_path)
    dgm = install(sys.executable, tmp_path, source, CC=tmp_path / "no-such-compiler")
    assert_does_the_main_job(dgm, tmp_path, kernels="plain Python")


def test_the_suite_passes_on_the_lowest_declared_versions(sdist, tmp_path):
    with tarfile.open(sdist) as archive:
        archive.extractall(tmp_path, filter="data")
    source = next(tmp_path.glob("dgm_cli-*"))
    lowest = "--resolution", "lowest-direct", "--editable", f"{source}[test]"
    dgm = install(find_python("3.11"), tmp_path, *lowest)
    assert "numpy==1.26.4" in run(UV, "pip", "freeze", "--python", tmp_path / "venv").split()
    # The public corpora add minutes, and nothing about versions.
    suite = dgm.with_name("pytest"), "-q", "-n", "auto", "--dist", "loadfile", "-m", "not packaging"
    run(*suite, "--basetemp", tmp_path / "t", cwd=source, DGM_CORPORA=tmp_path / "none")
