"""Cutting a mail's header block into its fields."""

import re

from dgm_cli.kernels import compiled_twin

FIELD_NAME = "[!-9;-~]++"
FIELD_VALUE = r".*+(?:\n[ \t].*+)*+"  # with its folded lines

_FIELD_OR_STRAY = rf"(?!\Z)(?:({FIELD_NAME})[ \t]*+:[ \t]*+)?({FIELD_VALUE})\n?"


@compiled_twin
def split_fields(block: str) -> list[tuple[str, str]]:
    """Each field's name, in lower case, and its value, still folded but without padding.

    A line that is not a field is returned unchanged, with an empty name.
    """
    return [
        (name.lower(), value.rstrip(" \t\r") if name else value)
        for name, value in re.findall(_FIELD_OR_STRAY, block)
    ]
