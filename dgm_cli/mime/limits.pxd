cimport cython


@cython.final
cdef class Usage:
    cdef readonly bint is_worth_counting
    cdef public Py_ssize_t attached_bytes, styled
    cdef dict _used

    cpdef add(self, limit, amount)
