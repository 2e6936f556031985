"""Which segments become one. Only neighbours merge, so documents keep their order.

Both functions cut the list of segments, given by weight, into runs that each make one segment.
"""

from collections.abc import Sequence

from dgm_cli.store.segment import FULL_WEIGHT

_FAN_IN = 8


def runs_to_merge(weights: Sequence[int]) -> list[range]:
    """Merge the newest segments once enough of a similar size have piled up.

    None of them may be over a third of the result. A document's segment thus triples with each
    rewrite, and both its rewrites and the number of segments stay logarithmic.
    """
    end = first = len(weights)
    for start in reversed(range(end - _FAN_IN + 1)):
        total = sum(weights[start:])
        if total > FULL_WEIGHT:
            break
        if 3 * max(weights[start:]) <= total:
            first = start
    alone = [range(number, number + 1) for number in range(first)]
    return [*alone, range(first, end)] if first < end else alone


def runs_to_compact(weights: Sequence[int]) -> list[range]:
    """As few segments as will hold everything."""
    runs: list[range] = []
    for number, weight in enumerate(weights):
        if runs and sum(weights[runs[-1].start : number]) + weight <= FULL_WEIGHT:
            runs[-1] = range(runs[-1].start, number + 1)
        else:
            runs.append(range(number, number + 1))
    return runs
