cimport cython

from dgm_cli.kernels.characters cimport CharacterClass
from dgm_cli.mime.limits cimport Usage

cdef CharacterClass _NAME, _BLANK


@cython.final
cdef class Headers:
    cdef readonly dict values
    cdef readonly str stray_text
    cdef readonly Py_ssize_t body

    @cython.locals(found=list)
    cpdef str first(self, str name)


@cython.locals(end=Py_ssize_t, body=Py_ssize_t, latest=list)
cpdef Headers read_headers(bytes raw, Py_ssize_t start, Py_ssize_t stop, Usage usage)
cdef Py_ssize_t _folded_line_end(str block, Py_ssize_t at) except -2
cdef str _unpadded(str block, Py_ssize_t start, Py_ssize_t end)
cdef _place_loose_lines(list loose, list latest, list strays)
