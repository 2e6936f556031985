cimport cython

from dgm_cli.kernels.characters cimport CharacterClass
from dgm_cli.mime.headers cimport Headers
from dgm_cli.mime.message cimport Message, PartHeaders

cdef CharacterClass _MAILBOX, _DOMAIN, _ALPHANUMERIC, _NO_ADDRESS_MARK
cdef Py_ssize_t _LONGEST_VALUE, _MOST_ITEMS
cdef tuple _NOTED_HEADERS

@cython.locals(part=PartHeaders, field=tuple)
cpdef list mail_fields(Message message)
cdef str _value(Headers headers, str name)
cdef list _first_distinct(list items)
cdef list _linked_hosts(Message message)
@cython.locals(name=str)
cdef str _sender(str text, set tricks)
cdef tuple _parted_addresses(str text)
cdef str _list_name(str value)
cdef str _authentication(Headers headers)
cdef str _tricks(Message message)
cdef str _header_shapes(Headers headers)
cdef str _without(CharacterClass characters, str text)
