cimport cython

from dgm_cli.mime.headers cimport Headers
from dgm_cli.mime.limits cimport Usage


@cython.final
cdef class PartHeaders:
    cdef readonly str media_type, charset, transfer_encoding, filename
    cdef readonly dict parameters
    cdef readonly bint is_attachment


@cython.final
cdef class Message:
    cdef readonly Headers headers
    cdef readonly str subject, sender
    cdef readonly list texts, parts, links, tags, anchors
    cdef readonly set tricks
    cdef readonly object decoder


@cython.final
cdef class _PartReader:
    cdef Message message
    cdef bytes raw
    cdef Usage usage
    cdef bint is_copy

    cdef read_part(self, Headers headers, Py_ssize_t stop, str default_type, int depth)
    @cython.locals(data=bytes, text=str)
    cdef _read_text(self, PartHeaders part, str kind, Py_ssize_t start, Py_ssize_t stop)
    cdef bytes _decoded(self, PartHeaders part, Py_ssize_t start, Py_ssize_t stop)
    cdef add_text(self, str text)


@cython.locals(headers=Headers, subject=str)
cpdef Message read_message(bytes raw)
cdef str _structured(Headers headers, str name)
cdef str _visible_text(str text)
