"""The ways in which a store's sheets and text files were read, the latest first."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from dgm_cli.records import Layout, ReadSettings

_MOST_SOURCES = 100  # for each way; older ones are still recognised by their rows


@dataclass(frozen=True)
class UsedSettings:
    settings: ReadSettings
    sources: tuple[str, ...] = ()  # their digests, in hexadecimal


def from_layout(layout: Layout | None) -> tuple[UsedSettings, ...]:
    """Format 1 has only the last sheet's columns, and does not say if the user named them."""
    if layout is None:
        return ()
    settings = ReadSettings(
        layout,
        label_column=layout.label_column,
        text_columns=layout.text_columns,
        id_column=layout.id_column,
        table=bool(layout.attribute_columns),
    )
    return (UsedSettings(settings),)


def merged(
    latest: Iterable[UsedSettings], earlier: Sequence[UsedSettings]
) -> tuple[UsedSettings, ...]:
    sources: dict[ReadSettings, dict[str, None]] = {}
    for used in (*latest, *earlier):
        sources.setdefault(used.settings, {}).update(dict.fromkeys(used.sources))
    return tuple(UsedSettings(way, tuple(of)[:_MOST_SOURCES]) for way, of in sources.items())
