cimport cython

from dgm_cli.kernels.text cimport Text


@cython.final
cdef class CharacterClass:
    cdef readonly str pattern
    cdef char answers[0x10000]

    cpdef Py_ssize_t run_end(self, str text, Py_ssize_t at, Py_ssize_t stop=*) except -1
    cpdef Py_ssize_t run_start(self, str text, Py_ssize_t at) except -1
    cpdef bint occurs_in(self, str text) except -1
    cdef inline Py_ssize_t past(
        self, char answer, Text text, Py_ssize_t i, Py_ssize_t stop
    ) except -1
    cdef char answer_for(self, Py_UCS4 character) except 0
