from tests.docs.reference import page
from tests.driver import ROOT


def test_the_command_reference_is_up_to_date():
    assert (ROOT / "docs" / "commands.md").read_text("utf-8") == page(), "run `make reference`"
