"""The newest abstracts in some of arXiv's categories. They cannot be pinned, so the haystack's hash is the record."""

import time
from collections.abc import Iterator
from typing import NamedTuple
from xml.etree import ElementTree

from pydantic import Field

from membench_assets.benchmarks.needles.haystacks import NeedleHaystack
from membench_assets.config import Names, Workspace
from membench_assets.errors import MembenchError
from membench_assets.progress import say
from membench_assets.types import Document

PAUSE_SECONDS = 3.0  # arXiv's terms allow one request every three seconds
_PAGE = 500  # it allows 2,000, but large pages are slow
_ATTEMPTS = 4
_LONGEST_WAIT = 120  # seconds
_NAMESPACES = {"": "http://www.w3.org/2005/Atom", "search": "http://a9.com/-/spec/opensearch/1.1/"}


class _Page(NamedTuple):
    papers: list[Document]
    total: int


class _TransientError(Exception):
    """A failure that is worth a retry, after at least `wait` seconds."""

    def __init__(self, cause: str, wait: float = 0) -> None:
        super().__init__(cause)
        self.wait = wait


class Abstracts(NeedleHaystack):
    categories: Names = Field(default=("cs.IR", "cs.CL"), min_length=1)  #: arXiv's categories
    papers: int = Field(default=600, ge=1, le=10_000)  #: how many of the newest abstracts
    url: str = "https://export.arxiv.org/api/query"  #: the API's address

    def documents(self, workspace: Workspace) -> Iterator[Document]:
        seen: set[str] = set()
        start = 0
        while len(seen) < self.papers:
            if start:
                time.sleep(PAUSE_SECONDS)
            say(f"Fetching arXiv abstracts: {len(seen):,} of {self.papers:,}")
            page = self._page(start, min(self.papers - len(seen), _PAGE))
            if not page.papers:
                raise MembenchError(f"arXiv has no papers for `{self._query}`. Check `categories`, as in cs.CL.")
            before = len(seen)
            # A paper that is announced between two requests pushes others onto the next page too.
            for paper in page.papers:
                if paper.name not in seen and len(seen) < self.papers:
                    seen.add(paper.name)
                    yield paper
            start += len(page.papers)
            if start >= page.total:
                return
            if len(seen) == before and start > self.papers + _PAGE:
                raise MembenchError(f"{self.url} keeps sending papers that it has sent already. Try again later.")

    @property
    def _query(self) -> str:
        return " OR ".join(f"cat:{category}" for category in self.categories)

    def _page(self, start: int, size: int) -> _Page:
        attempt = 1
        while True:
            try:
                return self._request(start, size)
            except _TransientError as fault:
                if attempt == _ATTEMPTS or fault.wait > _LONGEST_WAIT:
                    raise MembenchError(f"Cannot fetch abstracts from {self.url}: {fault}. Try again later.") from None
                time.sleep(max(fault.wait, PAUSE_SECONDS * attempt))
                attempt += 1

    def _request(self, start: int, size: int) -> _Page:
        import requests

        query = {"search_query": self._query, "sortBy": "submittedDate", "sortOrder": "descending"}
        try:
            response = requests.get(self.url, {**query, "start": str(start), "max_results": str(size)}, timeout=120)
        except requests.RequestException as error:
            raise _TransientError(type(error).__name__) from None
        if response.status_code == 429 or response.status_code >= 500:
            wait = response.headers.get("Retry-After", "")
            raise _TransientError(f"HTTP {response.status_code}", int(wait) if wait.isdecimal() else 0)
        try:
            page = _read_feed(response.content)
        except (ElementTree.ParseError, ValueError):
            raise _TransientError(f"HTTP {response.status_code}, with a reply that is not a whole feed") from None
        if not page.papers and (start or page.total):  # the API now and then sends an empty page among full ones
            raise _TransientError(f"the page at paper {start:,} is empty")
        return page


def _read_feed(content: bytes) -> _Page:
    feed = ElementTree.fromstring(content)
    papers = []
    for entry in feed.iterfind("entry", _NAMESPACES):
        address, title, summary = (
            " ".join(entry.findtext(tag, "", _NAMESPACES).split()) for tag in ("id", "title", "summary")
        )
        if "/api/errors" in address:  # an error comes as a feed whose one entry looks like a paper
            raise MembenchError(f"arXiv refused the query: {summary}.")
        papers.append(Document(address.partition("/abs/")[2] + ".txt", f"{title}\n\n{summary}"))
    return _Page(papers, int(feed.findtext("search:totalResults", "", _NAMESPACES)))
