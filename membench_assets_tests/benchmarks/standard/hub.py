"""A loopback stand-in for the parts of Hugging Face's API that `datasets` reads."""

import hashlib
import io
import json
import re
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, unquote, urlsplit

import pyarrow as pa
import pyarrow.parquet as pq

SCRIPT = b"raise SystemExit('a loading script was run')"


def parquet(rows):
    buffer = io.BytesIO()
    pq.write_table(pa.Table.from_pylist(rows), buffer)
    return buffer.getvalue()


def lines(rows):
    return "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in rows).encode()


def zipped(member, content):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        archive.writestr(member, content)
    return buffer.getvalue()


def carded(config, **splits):
    """The files of a repository whose card lists one config, with the rows of each split."""
    listed = [{"split": split, "path": f"{config}/{split}-*"} for split in splits]
    card = f"---\nconfigs: {json.dumps([{'config_name': config, 'data_files': listed}])}\n---\n"
    files = {f"{config}/{split}-00000-of-00001.parquet": parquet(rows) for split, rows in splits.items()}
    return {"README.md": card.encode(), **files}


class Hub:
    def __init__(self):
        self.revisions = {}  # (repository, branch or commit): (commit, files)
        self.gated = {}  # repository: the token that may read it
        self.downloaded = []
        self.server = ThreadingHTTPServer(("127.0.0.1", 0), type("Handler", (_Handler,), {"hub": self}))
        self.url = f"http://127.0.0.1:{self.server.server_port}"
        threading.Thread(target=self.server.serve_forever, args=[0.02], daemon=True).start()

    def publish(self, repo, files, branch="main"):
        commit = hashlib.sha1(repr((repo, files)).encode()).hexdigest()
        self.revisions[repo, branch] = self.revisions[repo, commit] = commit, files
        return commit

    def close(self):
        self.server.shutdown()
        self.server.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        url = urlsplit(self.path)
        found = re.fullmatch(r"(?:/api)?/datasets/([^/]+/[^/]+)(?:/([\w-]+)(?:/([^/]+)(?:/(.*))?)?)?", url.path)
        repo, action, revision, path = (unquote(part or "") for part in found.groups()) if found else [""] * 4
        if not any(name == repo for name, _ in self.hub.revisions):
            return self.fail(404, "RepoNotFound")
        needs_access = action == "auth-check" or (action == "resolve" and path != "README.md")
        token = self.hub.gated.get(repo)
        if token and needs_access and self.headers["Authorization"] != f"Bearer {token}":
            return self.fail(401, "GatedRepo")
        if (repo, revision or "main") not in self.hub.revisions:
            return self.fail(404, "RevisionNotFound")
        commit, files = self.hub.revisions[repo, revision or "main"]
        if action == "resolve":
            return self.file(commit, path, files)
        if action in ("tree", "paths-info"):
            return self.listing(path, files, parse_qs(url.query).get("recursive", [""])[0].lower() == "true")
        about = {"id": repo, "sha": commit, "gated": bool(token) and "auto"}
        return self.send(200, json.dumps(about | {"siblings": [{"rfilename": name} for name in files]}).encode())

    do_HEAD = do_POST = do_GET

    def listing(self, folder, files, recursive):
        folders = {name[: slash.start()] for name in files for slash in re.finditer("/", name)}
        if self.command == "POST":
            asked = parse_qs(self.rfile.read(int(self.headers["Content-Length"])).decode())["paths"]
            names = [name for name in asked if name in files or name in folders]
        elif folder and folder not in folders:
            return self.fail(404, "EntryNotFound")
        else:
            below = (name for name in sorted({*files, *folders}) if not folder or name.startswith(f"{folder}/"))
            names = [name for name in below if recursive or name.rpartition("/")[0] == folder]
        entries = [
            {"type": "file" if name in files else "directory", "path": name, "size": len(files.get(name, ""))}
            | {"oid": hashlib.sha1(files.get(name, b"")).hexdigest()}
            for name in names
        ]
        return self.send(200, json.dumps(entries).encode())

    def file(self, commit, path, files):
        if path not in files:
            return self.fail(404, "EntryNotFound")
        if self.command == "GET":
            self.hub.downloaded.append(path)
        content, headers = files[path], {"X-Repo-Commit": commit, "ETag": f'"{hashlib.sha1(files[path]).hexdigest()}"'}
        if part := re.fullmatch(r"bytes=(\d+)-(\d*)", self.headers["Range"] or ""):
            return self.send(206, content[int(part[1]) : int(part[2] or len(content)) + 1], headers)
        return self.send(200, content, headers)

    def fail(self, status, code):
        self.send(status, b"{}", {"X-Error-Code": code})

    def send(self, status, body, headers=None):
        self.send_response(status)
        for name, value in {"Content-Length": len(body), **(headers or {})}.items():
            self.send_header(name, str(value))
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(body)

    def log_message(self, *_):
        pass
