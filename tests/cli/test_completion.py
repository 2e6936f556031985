import shutil
import subprocess

import pytest

from tests.driver import EXECUTABLE, clean_environment


@pytest.mark.skipif(not shutil.which("bash"), reason="bash is not installed")
@pytest.mark.parametrize(
    ("typed", "offered"),
    [
        ("train-", "train-nb train-svm train-nn"),
        ("predict --ex", "--explain"),
        ("store c", "check compact"),
        ("train-svm --kernel r", "rbf"),
    ],
)
def test_the_installed_script_completes_in_bash(tmp_path, typed, offered):
    script = f"""
        dgm --install-completion > /dev/null
        . ~/.bashrc
        COMP_WORDS=(dgm {typed}) COMP_CWORD={len(typed.split())}
        $(complete -p dgm | grep -o '_dgm\\w*') dgm
        echo "${{COMPREPLY[@]}}"
    """
    environment = clean_environment()
    environment |= {"HOME": str(tmp_path), "PATH": f"{EXECUTABLE.parent}:{environment['PATH']}"}
    done = subprocess.run(["bash", "-ec", script], env=environment, capture_output=True, text=True)
    assert (done.stdout, done.stderr) == (offered + "\n", "")
