cimport cython

from dgm_cli.kernels.characters cimport CharacterClass
from dgm_cli.mime.message cimport Message

cdef CharacterClass _DOMAIN
cdef Py_ssize_t _LONGEST_VALUE, _MOST_ITEMS

@cython.locals(found=list, part=str)
cpdef str agreement(Message message, str sender)
cdef list _domains_in(str text)
cdef list _signers(list signatures)
cdef str _answer(site, list hosts)
