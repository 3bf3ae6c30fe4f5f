"""Reads a set's rows with `datasets`: from one commit of its Hugging Face repository, or from a mirror."""

import glob
import json
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from membench_assets.config import Workspace
from membench_assets.errors import MembenchError
from membench_assets.store.download import mirror_folder
from membench_assets.store.files import file_hash

Row = Mapping[str, Any]

PARQUET_BRANCH = "refs/convert/parquet"  # the Hub's own conversion of a set that has a loading script


@dataclass(frozen=True)
class HubSource:
    """Where a set's rows are. Names and paths may hold `{config}` and `{split}`.

    `datasets` refuses a repository that has a loading script, so such a source names its files.
    """

    repo: str
    split: str = "test"
    config: str | None = None  # as the repository's card names it
    file: str | None = None  # a glob, or `archive::member`
    columns: Mapping[str, str] = field(default_factory=dict)  # text files, one for each column, with a row to a line
    beside: Mapping[str, str] = field(default_factory=dict)  # the files of further tables
    array: bool = False  # a `.json` file is one array, not lines
    revision: str = "main"
    gated: bool = False

    @property
    def varies(self) -> bool:
        """Whether each config has rows of its own."""
        return "{config}" in f"{self.config}{self.file}"


class Tables(ABC):
    """An opened source."""

    def __init__(self, config: str, split: str) -> None:
        self.config = config
        self.split = split

    @abstractmethod
    def rows(self, table: str | None = None) -> Iterator[Row]:
        """The main table, or one of those `beside` it."""

    @abstractmethod
    def provenance(self) -> dict[str, str]: ...


class MirrorTables(Tables):
    """JSON lines in `MEMBENCH_MIRROR`. `files` has the main table under None."""

    def __init__(self, files: Mapping[str | None, Path], config: str, split: str) -> None:
        super().__init__(config, split)
        self.files = files

    def rows(self, table: str | None = None) -> Iterator[Row]:
        if not self.files[table].is_file():
            raise MembenchError(f"{self.files[None]} needs {self.files[table].name} beside it.")
        return _json_lines(self.files[table])

    def provenance(self) -> dict[str, str]:
        hashes = {f"sha256_{table}" if table else "sha256": path for table, path in self.files.items()}
        found = {key: file_hash(path) for key, path in hashes.items() if path.is_file()}
        return {"mirror": f"standard/{self.files[None].name}", **found}


def mirror_files(stems: list[str], source: HubSource, workspace: Workspace) -> dict[str | None, Path]:
    """A set's files in the mirror, under the first of `stems` that it has. Empty if it has none."""
    if not (folder := mirror_folder(workspace)):
        return {}

    def find(table: str | None) -> Path:
        paths = [folder / "standard" / ".".join(filter(None, (stem, table, "jsonl"))) for stem in stems]
        return next(filter(Path.is_file, paths), paths[-1])

    return {table: find(table) for table in (None, *source.beside)} if find(None).is_file() else {}


class HubTables(Tables):
    """A repository on the Hub. Its revision is resolved first, so that every file comes from the recorded commit."""

    def __init__(self, source: HubSource, config: str, split: str, revision: str | None) -> None:
        from huggingface_hub import HfApi

        super().__init__(config, split)
        self._source = source
        with _hub_errors(source.repo):
            api = HfApi()
            info = api.dataset_info(source.repo, revision=revision or source.revision, timeout=60)
            if info.gated:  # its card is public all the same
                api.auth_check(source.repo, repo_type="dataset")
        self._commit = str(info.sha)

    def provenance(self) -> dict[str, str]:
        return {"repository": self._source.repo, "revision": self._commit, "split": self.split}

    def rows(self, table: str | None = None) -> Iterator[Row]:
        source = self._source
        with _hub_errors(source.repo):
            if pattern := source.beside[table] if table else source.file:
                yield from self._file_rows(pattern)
            elif source.columns:
                for lines in zip(*map(self._file_rows, source.columns.values()), strict=True):
                    yield {name: line["text"] for name, line in zip(source.columns, lines, strict=True)}
            else:
                config = source.config and source.config.format(config=self.config)
                yield from _stream(source.repo, name=config, split=self.split, revision=self._commit)

    def _file_rows(self, pattern: str) -> Iterator[Row]:
        from huggingface_hub import snapshot_download

        repo = self._source.repo
        wanted, _, member = pattern.format(config=self.config, split=self.split).partition("::")
        folder = Path(snapshot_download(repo, repo_type="dataset", revision=self._commit, allow_patterns=wanted))
        paths = sorted(folder.glob(wanted))
        if not paths:
            raise MembenchError(f"{repo} has no file {wanted} at revision {self._commit}.")
        for path in paths:
            if path.suffix == ".parquet":
                yield from _stream("parquet", data_files=_address(path))
            elif path.suffix == ".txt":
                yield from _stream("text", data_files=_address(path), sample_by="document")
            elif path.suffix == ".json" and self._source.array:
                [whole] = _stream("text", data_files=_address(path), sample_by="document")
                yield from json.loads(whole["text"])
            elif member or path.suffix in (".json", ".jsonl"):
                yield from _json_lines(path, member)
            else:
                yield from _stream("text", data_files=_address(path))


def _stream(path: str, split: str = "train", **options: Any) -> Iterator[Row]:
    """Stream the rows, or `datasets` would download every split: TriviaQA's training rows alone are many gigabytes."""
    from datasets import load_dataset

    yield from load_dataset(path, split=split, streaming=True, **options)


def _address(path: Path, member: str = "") -> str:
    return f"zip://{member}::{path}" if member else glob.escape(str(path))


def _json_lines(path: Path, member: str = "") -> Iterator[Row]:
    """Parse line by line. Arrow needs one schema for all rows, and would merge different functions' parameters."""
    lines = _stream("text", data_files=_address(path, member), encoding="utf-8-sig")
    try:
        for number, line in enumerate(lines, start=1):
            if line["text"].strip():
                try:
                    yield json.loads(line["text"], strict=False)
                except (ValueError, RecursionError) as error:
                    raise MembenchError(f"{member or path}:{number}: not a line of JSON ({error})") from None
    except UnicodeDecodeError:
        raise MembenchError(f"{member or path} is not UTF-8 text. Save it as UTF-8.") from None


@contextmanager
def _hub_errors(repo: str) -> Iterator[None]:
    from huggingface_hub.errors import GatedRepoError, RevisionNotFoundError

    try:
        yield
    except MembenchError:
        raise
    except GatedRepoError:
        raise MembenchError(
            f"{repo} is gated. Accept its terms at https://huggingface.co/datasets/{repo}, then set HF_TOKEN "
            "in .env to a token of that account, or run `hf auth login`."
        ) from None
    except RevisionNotFoundError:
        raise MembenchError(f"{repo} has no such `revision`. Give a branch, a tag or a commit.") from None
    except Exception as error:  # `datasets`, Arrow and the HTTP client share no narrower base
        cause = str(error).strip().partition("\n")[0]
        raise MembenchError(
            f"Cannot load {repo} from Hugging Face ({type(error).__name__}: {cause}). "
            "Without access to it, put the rows in the `standard` folder of MEMBENCH_MIRROR."
        ) from error
