"""Groups things: by a key, or into batches of a limited size."""

from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

T = TypeVar("T")
K = TypeVar("K")


def grouped(things: Iterable[T], key: Callable[[T], K]) -> dict[K, list[T]]:
    """Groups, and the things in each, keep the order in which they came."""
    groups: dict[K, list[T]] = {}
    for thing in things:
        groups.setdefault(key(thing), []).append(thing)
    return groups


def pack(
    things: Iterable[T], size: Callable[[T], int], max_size: int, max_count: int | None = None
) -> Iterator[list[T]]:
    """Fill each batch in order, up to both limits. A thing that is larger than `max_size` gets a batch to itself."""
    batch: list[T] = []
    filled = 0
    for thing in things:
        needed = size(thing)
        if batch and (len(batch) == max_count or filled + needed > max_size):
            yield batch
            batch, filled = [], 0
        batch.append(thing)
        filled += needed
    if batch:
        yield batch
