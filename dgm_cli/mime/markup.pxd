cimport cython

cdef dict _GAPS
cdef frozenset _LINKING
cdef Py_ssize_t _MOST_ANCHORS, _MOST_TAGS_IN_ANCHOR

@cython.locals(texts=list, names=list, attributes=list, name=str)
cpdef read_html(str markup, bint with_styles=*)
@cython.locals(name=str, start=Py_ssize_t, end=Py_ssize_t)
cdef list _dotted_anchors(list pieces, list names, list attributes)
cdef str _unescape(str text)
