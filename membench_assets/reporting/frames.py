"""Records as a Polars frame."""

from collections.abc import Iterable

import polars as pl
from msgspec import Struct, inspect, json, structs

_SCALARS: dict[type[inspect.Type], pl.DataType] = {
    inspect.StrType: pl.String(),
    inspect.LiteralType: pl.String(),
    inspect.EnumType: pl.String(),
    inspect.IntType: pl.Int64(),
    inspect.FloatType: pl.Float64(),
    inspect.BoolType: pl.Boolean(),
    inspect.DateTimeType: pl.Datetime(),
}


def frame_of(shape: type[Struct], records: Iterable[Struct]) -> pl.DataFrame:
    """Typed by the record's own fields, so that a table with no rows, or a column of nulls, has its usual types."""
    rows = [structs.astuple(record) for record in records]
    return pl.DataFrame(
        _series(field.name, [row[index] for row in rows], _dtype(inspect.type_info(field.type)))
        for index, field in enumerate(structs.fields(shape))
    )


def _series(name: str, values: list[object], dtype: pl.DataType) -> pl.Series:
    if isinstance(dtype, pl.List):
        # From Python, polars makes a series of each list, which is many times slower than decoding them.
        return pl.Series(name, [json.encode(value).decode() for value in values], pl.String).str.json_decode(dtype)
    return pl.Series(name, values, dtype, strict=False)


def _dtype(info: inspect.Type) -> pl.DataType:
    if isinstance(info, inspect.UnionType):
        return _dtype(info.types[0])
    if isinstance(info, inspect.ListType | inspect.VarTupleType):
        return pl.List(_dtype(info.item_type))
    return _SCALARS[type(info)]
