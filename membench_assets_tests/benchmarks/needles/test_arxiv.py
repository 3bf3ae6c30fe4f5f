import re
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from types import SimpleNamespace
from urllib.parse import parse_qsl, urlsplit

import pytest

from membench_assets.benchmarks.needles.haystacks import arxiv, create_haystack
from membench_assets.errors import MembenchError


@pytest.fixture
def api(mirror, monkeypatch):
    """Replays recorded feeds, a reply for each request, and notes requests and pauses in one log."""
    feeds = {name: (mirror / f"niah/arxiv_feed_{name}.xml").read_text() for name in ("100", "empty", "error")}
    replies, log = [], []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            log.append(dict(parse_qsl(urlsplit(self.path).query)))
            status, body = replies.pop(0)
            self.send_response(status)
            if status == 503:
                self.send_header("Retry-After", "20")
            self.end_headers()
            self.wfile.write(body.encode())

        def log_message(self, *_):
            pass

    def page(start, end, total=214_881):
        head, *entries = feeds["100"].replace("</feed>", "").split("<entry>")
        return 200, "<entry>".join([head.replace("214881", str(total)), *entries[start:end]]) + "</feed>"

    def fetch(*script, papers):
        replies.extend(script)
        url = f"http://127.0.0.1:{server.server_port}/api/query"
        return list(create_haystack({"kind": "arxiv", "papers": papers, "url": url}).documents(None))

    monkeypatch.setattr(arxiv, "time", SimpleNamespace(sleep=log.append))
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield SimpleNamespace(fetch=fetch, page=page, feeds=feeds, log=log)
        server.shutdown()


def test_pages_follow_on_at_the_apis_pace_and_repeats_are_dropped(api):
    papers = api.fetch(api.page(0, 40), api.page(38, 78), api.page(78, 100), papers=100)
    assert len({paper.name for paper in papers}) == len(papers) == 100
    assert re.match(r"Testing Deep Learning Models: .*\n\nDeep Learning \(DL\) has", papers[0].text)
    assert [step["start"] if isinstance(step, dict) else step for step in api.log] == ["0", 3, "40", 3, "80"]
    assert api.log[0]["search_query"] == "cat:cs.IR OR cat:cs.CL"


def test_paging_ends_with_the_last_result(api):
    assert len(api.fetch(api.page(0, 30, total=30), papers=100)) == 30


def test_passing_faults_are_retried(api):
    faults = (200, api.feeds["empty"]), (503, ""), (200, api.feeds["100"][:5000])
    assert len(api.fetch(api.page(0, 50), *faults, api.page(50, 100), papers=100)) == 100
    assert [step for step in api.log if not isinstance(step, dict)] == [3, 3, 20, 9]


def test_a_page_that_stays_empty_is_not_taken_for_the_end(api):
    with pytest.raises(MembenchError, match="the page at paper 50 is empty"):
        api.fetch(api.page(0, 50), *[(200, api.feeds["empty"])] * 4, papers=100)


def test_an_empty_feed_is_an_error(api):
    with pytest.raises(MembenchError, match="no papers for"):
        api.fetch((200, api.feeds["empty"]), papers=10)


@pytest.mark.parametrize("status", [400, 200])
def test_an_error_feed_is_not_a_paper(api, status):
    with pytest.raises(MembenchError, match="incorrect id format for abc"):
        api.fetch((status, api.feeds["error"]), papers=10)
    assert len(api.log) == 1


def test_a_server_that_ignores_paging_is_given_up_on(api):
    with pytest.raises(MembenchError, match="keeps sending"):
        api.fetch(*[api.page(0, 100)] * 20, papers=200)
