"""A keyword memory behind membench's HTTP protocol. It needs only the standard library: python server.py [PORT]"""

import json
import math
import re
import sys
from collections import Counter
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

VERSION = "1"  # change it whenever the same requests would get other replies

memories = {}


def words(text):
    return set(re.findall(r"\w+", text.lower()))


def ingest(request):
    memories[request["memory"]] = {item["id"]: words(item["text"]) for item in request["items"]}
    return {}


def query(request):
    items = memories[request["memory"]]
    asked = words(request["question"])
    shared = {item: found & asked for item, found in items.items() if found & asked}
    counts = Counter(word for found in shared.values() for word in found)
    # Rare words count for more. fsum gives one total in any order, and a set's order differs between runs.
    score = {item: math.fsum(math.log(len(items) / counts[word]) for word in found) for item, found in shared.items()}
    return {"passages": sorted(score, key=score.get, reverse=True)}


def forget(request):
    memories.pop(request["memory"], None)
    return {}


ROUTES = {"/ingest": ingest, "/query": query, "/forget": forget}


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        if self.path == "/version":
            self.reply(200, {"protocol": 1, "version": VERSION})
        else:
            self.reply(404, {"error": "no such route"})

    def do_POST(self):
        try:
            request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            self.reply(200, ROUTES[self.path](request))
        except (KeyError, TypeError, ValueError) as error:
            self.reply(400, {"error": repr(error)})

    def reply(self, status, body):
        content = json.dumps(body).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, *arguments):
        pass


if __name__ == "__main__":
    server = ThreadingHTTPServer(("127.0.0.1", int(sys.argv[1]) if sys.argv[1:] else 8765), Handler)
    print(f"Serving on http://127.0.0.1:{server.server_port}", flush=True)
    server.serve_forever()
