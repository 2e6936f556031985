from dgm_cli.kernels.characters cimport CharacterClass

cdef CharacterClass _IN_WORD, _BEFORE_DOT, _LETTER
cdef Py_ssize_t _LONGEST_VALUE, _MOST_RELAYS

cpdef str domains(str host)
cpdef str origin(list relays)
cpdef str route(list relays)
cdef str _before_date(str relay)
