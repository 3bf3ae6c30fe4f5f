"""Where a result came from, beyond its recipe. It is on record, and outdates nothing."""

from msgspec import Struct


class Provenance(Struct, frozen=True):
    commit: str | None  # None outside a git repository
    clean: bool | None  # whether the tree held nothing but that commit
    libraries: dict[str, str]  # the version of each
