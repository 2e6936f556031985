"""How the tags of a page nest, by the few of HTML's rules that matter to what is seen."""

from dgm_cli.kernels import compiled_twin

NO_TAG = -1
DEEPEST_SEARCH = 30  # open elements that an end tag looks through, which keeps the time linear


@compiled_twin
def nest_tags(
    names: list[str], empty: frozenset[str], ended_by: dict[str, tuple[str, ...]]
) -> tuple[list[int], list[int]]:
    """For each start tag, the numbers of its parent's start tag and of its own end tag.

    Either may be `NO_TAG`, as both are for any other tag. `empty` elements hold nothing, and
    `ended_by` has the open elements that a start tag ends. An end tag inside a table ends nothing
    outside it.
    """
    parents, ends = [NO_TAG] * len(names), [NO_TAG] * len(names)
    innermost = NO_TAG
    for number, name in enumerate(names):
        if name.startswith("/"):
            start, wanted = innermost, name[1:]
            for _ in range(DEEPEST_SEARCH):
                if start == NO_TAG or names[start] in (wanted, "table"):
                    break
                start = parents[start]
            if start != NO_TAG and names[start] == wanted:
                ends[start], innermost = number, parents[start]
            continue
        while innermost != NO_TAG and names[innermost] in ended_by.get(name, ()):
            innermost = parents[innermost]
        if name not in empty:
            parents[number], innermost = innermost, number
    return parents, ends
