"""Serves the report on loopback, since a browser follows no link from Dagster's pages to a file."""

import secrets
import threading
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

REPORT_URL = "MEMBENCH_REPORT_URL"  # the variable that tells the code location where the report is


def serve_report(page: Path) -> str:
    """Serve this one file until the process ends, at an address that other pages cannot guess. Returns that."""
    address = f"/{secrets.token_urlsafe()}/{page.name}"

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            if self.path != address:
                self.send_error(HTTPStatus.NOT_FOUND)
            elif not page.exists():
                self.send_error(HTTPStatus.NOT_FOUND, "There is no report yet. Launch the job refresh")
            else:
                self.send_response(HTTPStatus.OK)
                self.send_header("Content-Type", "text/html; charset=utf-8")
                self.send_header("Cache-Control", "no-store")
                self.end_headers()
                self.wfile.write(page.read_bytes())

        def log_message(self, *_: object) -> None:
            pass

    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    threading.Thread(target=server.serve_forever, name="report", daemon=True).start()
    return f"http://127.0.0.1:{server.server_port}{address}"
