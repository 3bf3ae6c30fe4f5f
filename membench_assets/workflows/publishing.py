"""`membench board`: verifies bundles, and writes the site that ranks them. It runs none of their code."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path, PurePosixPath
from zipfile import ZIP_DEFLATED, ZipFile

from membench_assets.errors import MembenchError
from membench_assets.hygiene.bundle import INDEX, BundleIndex, inside
from membench_assets.hygiene.verify import Verification, verified
from membench_assets.progress import say
from membench_assets.reporting.site.addresses import DOWNLOADS, ENTRIES, download
from membench_assets.reporting.site.listings import Submission
from membench_assets.reporting.site.pages import FRONT, site_pages
from membench_assets.reporting.terms import NOT_KNOWN
from membench_assets.reporting.text import one_line
from membench_assets.store.files import fingerprint, replacing, write_text

MAX_BUNDLES = 500

_MADE_BY_US = b'<meta name="generator" content="membench board">'


def build_board(folders: Sequence[Path], out: Path, title: str) -> list[Path]:
    """The pages, the front one first. Unless every bundle verifies, it raises and leaves `out` as it was."""
    if len(folders) > MAX_BUNDLES:
        raise MembenchError(f"That is {len(folders):,} bundles; the limit is {MAX_BUNDLES}.")
    _check_out(out, folders)
    found = _verified(folders)
    submissions = {folder: _submission(name, found[folder]) for folder, name in _names(list(found)).items()}
    pages = {out / name: text for name, text in site_pages(list(submissions.values()), title).items()}
    archives = {out / download(one): folder for folder, one in submissions.items()}
    for path, text in pages.items():
        write_text(path, text)
    for path, folder in archives.items():
        _archive(folder, found[folder].index, path)
    for path in {*out.glob(f"{ENTRIES}/*.html"), *out.glob(f"{DOWNLOADS}/*.zip")} - {*pages, *archives}:
        path.unlink()
    return list(pages)


def _check_out(out: Path, folders: Sequence[Path]) -> None:
    if within := next((folder for folder in folders if out.resolve().is_relative_to(folder.resolve())), None):
        raise MembenchError(f"{out} is inside the bundle {within}. Name another folder with --out.")
    front = out / FRONT
    ours = front.is_file() and _MADE_BY_US in front.read_bytes()
    if not ours and (out.is_file() or any((out / name).exists() for name in (FRONT, ENTRIES, DOWNLOADS))):
        raise MembenchError(f"A board would overwrite what is in {out}. Name another folder with --out.")


def _verified(folders: Sequence[Path]) -> dict[Path, Verification]:
    found: dict[Path, Verification] = {}
    first: dict[str, Path] = {}
    problems = []
    for folder in folders:
        try:
            one = verified(folder)
        except MembenchError as error:
            problems.append(str(error) if folder.resolve().name in str(error) else f"{folder}: {error}")
            continue
        if (digest := fingerprint(one.index.files)) in first:
            say(one_line(f"{folder} is the same as {first[digest]}, and is listed once."))
        else:
            first[digest], found[folder.resolve()] = folder, one
    if problems:
        raise MembenchError("\n".join([*problems, "No site was written."]))
    return found


def _names(folders: Sequence[Path]) -> dict[Path, str]:
    """Each folder's name, with as many of its parents as tell it from the others."""
    tails = {
        folder: ["/".join(folder.parts[-depth:]) for depth in range(1, len(folder.parts) + 1)] for folder in folders
    }
    counts = Counter(tail for own in tails.values() for tail in own)
    return {folder: one_line(next(tail for tail in own if counts[tail] == 1)) for folder, own in tails.items()}


def _submission(name: str, found: Verification) -> Submission:
    index, made_from = found.index, found.index.provenance
    commit = made_from and made_from.commit and made_from.commit[:12] + ", with changes" * (not made_from.clean)
    facts = {
        "made": index.made[:10],
        "membench": index.versions.get("membench", NOT_KNOWN),
        "commit": commit or NOT_KNOWN,
        "hash": fingerprint(index.files)[:12],
    }
    sources = (PurePosixPath(file).parts[:-1] for file in index.files if file.startswith("source/"))
    folders = dict.fromkeys("/".join(parts[: 3 if parts[1:2] == ("_benchmarks",) else 2]) for parts in sources)
    datasets = {benchmark: one.questions for benchmark, one in index.datasets.items()}
    return Submission(name, facts, index.missing, datasets, list(folders), found.splits, found.rows)


def _archive(folder: Path, index: BundleIndex, path: Path) -> None:
    """Zipped, since a page among a bundle's files would otherwise be served as the site's own."""
    with replacing(path) as partial, ZipFile(partial, "w", ZIP_DEFLATED, strict_timestamps=False) as archive:
        for name in (INDEX, *index.files):
            archive.write(inside(folder, name), name)
