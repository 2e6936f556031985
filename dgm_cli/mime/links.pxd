from dgm_cli.kernels.characters cimport CharacterClass

cdef CharacterClass _USER, _LABEL, _URL
cdef Py_ssize_t _LONGEST_USER

cpdef list links_in(str text)
cdef Py_ssize_t _double_slash(str text, Py_ssize_t at) except -2
cdef Py_ssize_t _host_start(str text, Py_ssize_t at) except -1
cdef Py_ssize_t _host_end(str text, Py_ssize_t start) except -1
cdef bint _may_hold_url(str path) except -1
