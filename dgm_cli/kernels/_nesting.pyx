"""The compiled twin of nesting.py."""

cdef Py_ssize_t NO_TAG = -1, DEEPEST_SEARCH = 30


def nest_tags(list names, frozenset empty, dict ended_by):
    cdef Py_ssize_t number, start, step, innermost = NO_TAG
    cdef list parents = [NO_TAG] * len(names), ends = [NO_TAG] * len(names)
    cdef str name, wanted
    for number in range(len(names)):
        name = names[number]
        if name.startswith("/"):
            start, wanted = innermost, name[1:]
            for step in range(DEEPEST_SEARCH):
                if start == NO_TAG or <str>names[start] == wanted or <str>names[start] == "table":
                    break
                start = parents[start]
            if start != NO_TAG and <str>names[start] == wanted:
                ends[start], innermost = number, parents[start]
            continue
        ended = ended_by.get(name)
        while ended is not None and innermost != NO_TAG and names[innermost] in ended:
            innermost = parents[innermost]
        if name not in empty:
            parents[number], innermost = innermost, number
    return parents, ends
