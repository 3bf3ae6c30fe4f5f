"""Serves the report on loopback, since a browser follows no link from Dagster's pages to a file."""

import os
import secrets
import socket
import threading
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from membench_assets.errors import MembenchError

REPORT_URL = "MEMBENCH_REPORT_URL"  # the variable that tells the code location where the report is


def check_port_is_free(port: int) -> None:
    """Dagster would log that it is taken and run on, while the address shows whatever holds it."""
    try:
        socket.create_server(("127.0.0.1", port)).close()
    except OSError as error:
        raise MembenchError(
            f"Cannot use port {port}: {os.strerror(error.errno or 0)}. Stop what has it, or name another with --port."
        ) from None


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
