"""The system calls that sandboxed code may not make, as the BPF program that bubblewrap loads.

A resource limit on processes does not bind root, and limits on memory and CPU count each process apart.
Refusing every new process makes all three hold for any user. Threads are allowed.
"""

import errno
import struct
from typing import NamedTuple


class _Machine(NamedTuple):
    audit_arch: int
    clone: int
    refused: dict[str, int]


# Besides new processes: sockets and namespaces, the user's keyring, and memory that outlives the address space.
MACHINES = {
    "x86_64": _Machine(
        0xC000003E,
        56,
        {"fork": 57, "vfork": 58, "socket": 41, "unshare": 272, "add_key": 248, "request_key": 249, "keyctl": 250}
        | {"shmget": 29, "msgget": 68, "memfd_create": 319},
    ),
    "aarch64": _Machine(
        0xC00000B7,
        220,
        {"socket": 198, "unshare": 97, "add_key": 217, "request_key": 218, "keyctl": 219}
        | {"shmget": 194, "msgget": 186, "memfd_create": 279},
    ),
}

_LOAD, _IF_EQUAL, _IF_AT_LEAST, _IF_ANY_BIT, _RETURN = 0x20, 0x15, 0x35, 0x45, 0x06
_NUMBER, _ARCH, _FIRST_ARGUMENT = 0, 4, 16  # offsets in `struct seccomp_data`
_ALLOW, _ERROR = 0x7FFF0000, 0x00050000
_CLONE_THREAD = 0x00010000
_IO_URING_SETUP = 425


def _step(code: int, value: int, skip_if_true: int = 0, skip_if_false: int = 0) -> bytes:
    return struct.pack("HBBI", code, skip_if_true, skip_if_false, value)


def program(machine: str) -> bytes:
    audit_arch, clone, refused = MACHINES[machine]
    allow, refuse, absent = (_step(_RETURN, code) for code in (_ALLOW, _ERROR | errno.EPERM, _ERROR | errno.ENOSYS))
    steps = [_step(_LOAD, _ARCH), _step(_IF_EQUAL, audit_arch, 1, 0), refuse, _step(_LOAD, _NUMBER)]
    # Calls from Linux 5.1 on look absent, and libc falls back to older ones. A filter cannot read the
    # flags of `clone3`, io_uring opens sockets by itself, and x32 has other numbers for the same calls.
    steps += [_step(_IF_AT_LEAST, _IO_URING_SETUP, 0, 1), absent]
    for number in refused.values():
        steps += [_step(_IF_EQUAL, number, 0, 1), refuse]
    steps += [_step(_IF_EQUAL, clone, 1, 0), allow]
    steps += [_step(_LOAD, _FIRST_ARGUMENT), _step(_IF_ANY_BIT, _CLONE_THREAD, 0, 1), allow, refuse]
    return b"".join(steps)
