"""A Hugging Face hub on loopback, which serves folders as models."""

import hashlib
import json
import re
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, unquote, urlsplit

_ROUTE = re.compile(
    r"(?:/api/models)?/(\w+/\w+)(?:/(revision|tree|resolve|discussions)(?:/([^/]+)(?:/(.+))?)?)?"
)


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        hub, address = self.server, urlsplit(self.path)
        if hub.stalls:
            hub.stalled.append(address.path)
            return hub.closing.wait()
        if not (route := _ROUTE.fullmatch(address.path)):
            return self._send(b"", 404, {})
        model, action, revision, file = route.groups()
        if model not in hub.models:
            return self._send(b"", 401, {"X-Error-Code": "RepoNotFound"})
        if action == "discussions":
            (author,) = parse_qs(address.query)["author"]
            usual = {"title": "", "createdAt": "2025-01-01T00:00:00.000Z", "status": "open"}
            usual |= {"repo": {"name": model, "type": "model"}, "isPullRequest": True}
            found = [usual | {"num": n} for n, by in hub.pull_requests.items() if by == author]
            return self._json({"count": len(found), "start": 0, "discussions": found})
        commits = {_commit(folder): folder for folder in hub.models[model].values()}
        folder = (hub.models[model] | commits)[unquote(revision or "main")]
        if action == "tree":
            listed = [{"path": f.name, "size": f.stat().st_size} for f in folder.iterdir()]
            return self._json([each | {"type": "file", "oid": "0" * 40} for each in listed])
        if action != "resolve":
            return self._json({"id": model, "sha": _commit(folder)})
        if model in hub.gated:
            return self._send(b"", 401, {"X-Error-Code": "GatedRepo"})
        data, is_large = (folder / file).read_bytes(), file.endswith((".safetensors", ".bin"))
        checksum = hashlib.new("sha256" if is_large else "sha1", data).hexdigest()
        headers = {"ETag": checksum, "X-Repo-Commit": _commit(folder)}
        if is_large:  # as on the real hub. No Xet server answers, so asking for one fails.
            headers |= {"X-Xet-Hash": checksum, "X-Xet-Refresh-Route": f"{hub.url}/no/xet"}
        start = int(re.search(r"\d+", self.headers.get("Range", "0"))[0])
        if self.command == "GET":
            hub.sent.append((file, start))
            data = data[::-1] if is_large and hub.garbles else data
        return self._send(data[start:], 206 if start else 200, headers)

    do_HEAD = do_GET

    def _json(self, content):
        self._send(json.dumps(content).encode(), 200, {})

    def _send(self, data, status, headers):
        self.send_response(status)
        for name, value in (headers | {"Content-Length": len(data)}).items():
            self.send_header(name, value)
        self.end_headers()
        with suppress(ConnectionError):
            self.wfile.write(data if self.command == "GET" else b"")

    def log_message(self, *_):
        pass


def _commit(folder):
    return hashlib.sha1(bytes(folder)).hexdigest()


@contextmanager
def mock_hub():
    """Fill `models` with a folder for each branch. `sent` lists files, with their first byte.

    While it `stalls` it answers nothing, and lists the requests in `stalled`.
    """
    with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as hub:
        hub.url = f"http://127.0.0.1:{hub.server_port}"
        hub.models, hub.gated, hub.pull_requests, hub.sent, hub.garbles = {}, set(), {}, [], False
        hub.stalls, hub.stalled, hub.closing = False, [], threading.Event()
        threading.Thread(target=hub.serve_forever, args=[0.02], daemon=True).start()
        try:
            yield hub
        finally:
            hub.closing.set()
            hub.shutdown()
