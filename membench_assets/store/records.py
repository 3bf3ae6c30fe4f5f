"""Streams a user's JSON, JSONL or CSV file as records that know their place in it."""

import csv
import gzip
import io
import json
import re
import unicodedata
import zipfile
import zlib
from collections.abc import Collection, Generator, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from membench_assets.errors import MembenchError

T = TypeVar("T")

MAX_RECORD_CHARS = 256 << 20  # the largest BEAM conversation has about a fifth of this
MAX_GZIP_RATIO = 100  # applies once a file has unpacked to more than one record may hold
_BLOCK_CHARS = 1 << 20
_TITLE_LINES = 20  # how far down a table's header may be
_BLANK = re.compile(r"\s*")


@dataclass(frozen=True)
class Record:
    fields: dict[str, Any]
    place: str  # `path:line`

    def error(self, problem: str) -> MembenchError:
        return MembenchError(f"{self.place}: {problem}")

    def shaped(self, shape: type[T], key: str | None = None) -> T:
        """The fields, or the one called `key`, as a msgspec type. Numbers written as text are accepted."""
        try:
            return msgspec.convert(self.fields if key is None else self.fields.get(key), shape, strict=False)
        except msgspec.ValidationError as error:
            raise self.error(str(error) if key is None else f"`{key}`: {error}") from None


def plain_name(name: str) -> str:
    """A name without case or separators, so that `Question ID` is `question_id`."""
    if name.isascii():
        return re.sub(r"[\W_]+", "", name.casefold())
    # A mark is part of its word: in Hindi and Thai, the vowels are marks.
    letters = unicodedata.normalize("NFKC", name).casefold()
    return "".join(one for one in letters if unicodedata.category(one)[0] in "LMN" and one != "\ufe0f")


def respelt(fields: Mapping[str, Any], names: Collection[str]) -> dict[str, Any]:
    """The fields, with each key that differs from one of `names` only in case or separators under that name."""
    if all(key in names for key in fields):
        return dict(fields)
    spellings = {plain_name(name): name for name in names}
    alike = {spellings.get(plain_name(key), key): field for key, field in fields.items()}
    return alike | {key: fields[key] for key in names if key in fields}


def read_records(path: Path | zipfile.Path, columns: Collection[str] = ()) -> Iterator[Record]:
    """Yield the rows of a `.csv` or `.tsv` file, or else the objects of a JSON array or of JSON lines.

    `columns` are the names that the caller knows. They find a table's header and separator, and a field
    that differs from one only in case or separators is given under that name. Any file may be gzipped,
    or inside a zip.
    """
    spellings = {plain_name(name) for name in columns}
    is_table = path.name.lower().removesuffix(".gz").endswith((".csv", ".tsv"))
    with _opened(path) as text:
        for line, value in _table_rows(text, spellings) if is_table else _JsonValues(text).records():
            if not isinstance(value, dict):
                raise MembenchError(f"{path}:{line}: expected an object with named fields, not {value!r:.60}")
            yield Record(respelt(value, columns), f"{path}:{line}")


def read_lines(path: Path) -> Generator[str, None, None]:
    """Yield the lines of a user's text file, which may be gzipped."""
    with _opened(path) as text:
        yield from text.lines()


class _Text:
    """An open file that raises when a line, or its unpacked size, passes the limit."""

    def __init__(self, path: Path | zipfile.Path, file: Any) -> None:
        self.path = path
        self._file = file
        size = path.root.getinfo(path.at).compress_size if isinstance(path, zipfile.Path) else path.stat().st_size
        self._room = max(MAX_RECORD_CHARS, MAX_GZIP_RATIO * size)

    def read(self, size: int) -> str:
        return self._counted(self._file.read(size))

    def lines(self) -> Iterator[str]:
        while line := self._counted(self._file.readline(MAX_RECORD_CHARS + 1)):
            if len(line) > MAX_RECORD_CHARS:
                raise MembenchError(f"{self.path} has a line past the limit of {MAX_RECORD_CHARS:,} characters.")
            yield line

    def _counted(self, text: str) -> str:
        self._room -= len(text)
        if self._room < 0:
            raise MembenchError(f"{self.path} unpacks to more than the limit of {MAX_GZIP_RATIO} times its size.")
        return text


@contextmanager
def _opened(path: Path | zipfile.Path) -> Iterator[_Text]:
    gzipped = path.suffix.lower() == ".gz"
    try:
        with path.open("rb") as raw, io.TextIOWrapper(gzip.open(raw) if gzipped else raw, "utf-8-sig") as file:
            yield _Text(path, file)
    except UnicodeDecodeError:
        raise MembenchError(f"{path} is not UTF-8 text. Save it as UTF-8 JSON, JSONL or CSV.") from None
    except (gzip.BadGzipFile, zipfile.BadZipFile, EOFError, zlib.error) as error:
        raise MembenchError(f"{path} is not a whole {'gzip' if gzipped else 'zip'} file: {error}.") from None
    except NotImplementedError as error:  # Windows packs large files in a way that Python lacks
        raise MembenchError(f"Cannot read {path}: {error}. Unpack the zip first.") from None
    except OSError as error:
        raise MembenchError(f"Cannot read {path}: {error.strerror}.") from None


class _JsonValues:
    """Decodes one value at a time from a window on the file, so that memory follows the largest record."""

    def __init__(self, text: _Text) -> None:
        self._text = text
        self._window = ""
        self._at = 0
        self._line = 1  # of `_at`
        # Python and pandas write a missing number as NaN.
        self._decoder = json.JSONDecoder(parse_constant=lambda _: None, strict=False)

    def records(self) -> Iterator[tuple[int, Any]]:
        in_array = self._take("[")
        while self._peek() not in ("", "]"):
            yield self._line, self._value()
            self._take(",")
        if in_array and not self._take("]"):
            raise self._error("the file ends before its list is closed; was it cut short?")
        if self._peek():
            raise self._error("not valid JSON: there is more after the end of the list")

    def _error(self, problem: str) -> MembenchError:
        return MembenchError(f"{self._text.path}:{self._line}: {problem}")

    def _advance(self, to: int) -> None:
        self._line += self._window.count("\n", self._at, to)
        self._at = to

    def _widen(self) -> bool:
        """Double what is held of the current value, which keeps the repeated decoding linear."""
        held = self._window[self._at :]
        if len(held) >= MAX_RECORD_CHARS:
            raise self._error(f"this record passes the limit of {MAX_RECORD_CHARS:,} characters")
        more = self._text.read(min(max(len(held), _BLOCK_CHARS), MAX_RECORD_CHARS - len(held)))
        if more:
            self._window, self._at = held + more, 0
        return bool(more)

    def _peek(self) -> str:
        while True:
            blank = _BLANK.match(self._window, self._at)
            self._advance(blank.end() if blank else self._at)
            if self._at < len(self._window) or not self._widen():
                return self._window[self._at : self._at + 1]

    def _take(self, mark: str) -> bool:
        found = self._peek() == mark
        self._at += found
        return found

    def _value(self) -> Any:
        while True:
            try:
                value, end = self._decoder.raw_decode(self._window, self._at)
                self._advance(end)
                return _without_half_characters(value)
            except json.JSONDecodeError as error:
                cut = error.msg.startswith("Unterminated") or len(self._window) - error.pos < len("-Infinity")
                if not (cut and self._widen()):
                    self._advance(error.pos)
                    near = self._window[error.pos : error.pos + 40]
                    where = f"at {near!r}" if near else "at the end of the file"
                    raise self._error(f"not valid JSON: {error.msg.removesuffix(' at')} {where}") from None
            except RecursionError:
                raise self._error("this record nests deeper than the limit of about 900 levels") from None
            except ValueError:
                raise self._error("this record has a number with too many digits") from None


def _without_half_characters(value: Any) -> Any:
    """Replace lone surrogates with `?`. Text that was cut inside an emoji is valid JSON, but cannot be stored."""
    try:
        msgspec.json.encode(value)
    except UnicodeEncodeError:
        return json.loads(json.dumps(value, ensure_ascii=False).encode(errors="replace"))
    return value


def _header(lines: list[str], known: Collection[str]) -> tuple[int, str]:
    """The first line with the most known names, or else the first with several cells, and its separator."""

    def fit(place: tuple[int, str]) -> tuple[int, bool, int, int]:
        index, separator = place
        names = [name for cell in lines[index].split(separator) if (name := plain_name(cell))]
        return len({name for name in names if name in known}), len(names) > 1, -index, len(names)

    return max(((index, separator) for index in range(len(lines)) for separator in ",;\t|"), key=fit)


def _table_rows(text: _Text, known: Collection[str]) -> Iterator[tuple[int, dict[str, str]]]:
    lines = text.lines()
    top = list(islice(lines, _TITLE_LINES))
    if not top:
        return
    above, separator = _header(top, known)
    csv.field_size_limit(MAX_RECORD_CHARS)
    rows = csv.reader(chain(top[above:], lines), delimiter=separator, skipinitialspace=True, strict=True)
    line = above + 1
    try:
        header = [name.strip() for name in next(rows)]
        names = [plain_name(name) for name in header if name]
        if len(set(names)) < len(names):
            raise csv.Error("the header names a column twice")
        line += rows.line_num
        for row in rows:
            cells = [cell.strip() for cell in row]
            if any(cells[len(header) :]):
                raise csv.Error(f"{len(cells)} cells under {len(header)} columns; quote text that holds {separator!r}")
            if any(cells) and cells != header:
                yield line, {name: cell for name, cell in zip(header, cells, strict=False) if name}
            line = above + rows.line_num + 1
    except csv.Error as error:
        raise MembenchError(f"{text.path}:{line}: not a valid table: {error}") from None
