"""A loopback server that speaks OpenML's and UCI's protocols, and fails on request."""

import hashlib
import json
import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

NAMESPACE = 'xmlns:oml="http://openml.org/openml"'
PAGE = b"<html><body><h1>Down for maintenance</h1></body></html>"


def _xml(root, **fields):
    return f"<oml:{root} {NAMESPACE}>{_elements(fields)}</oml:{root}>".encode()


def _elements(fields):
    return "".join(f"<oml:{key}>{value}</oml:{key}>" for key, value in fields.items())


class Server(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.released = threading.Event()

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.released.set()
        self.shutdown()
        self.server_close()

    def reset(self):
        self.pages, self.requests = {}, []
        self.faults = {}  # by the stage that fails: "description" or "file"

    def add_openml(self, number, name, arff, **fields):
        self.pages[f"/file/{number}.arff"] = arff.encode()
        facts = {"name": name, "version": 3, "format": "ARFF", "status": "active"}
        self.pages[f"/api/v1/xml/data/{number}"] = _xml(
            "data_set_description",
            id=number,
            url=f"{self.url}/file/{number}.arff",
            parquet_url=f"{self.url}/file/{number}.pq",
            md5_checksum=hashlib.md5(arff.encode()).hexdigest(),
            **facts | fields,
        )
        self.pages[name] = _xml("data", dataset=_elements({"did": number, **facts}))

    def add_uci(self, number, csv, roles=None, types=None, **fields):
        self.pages[f"/file/{number}.csv"] = csv.encode()
        header, *rows = csv.splitlines()
        variables = [
            {"name": n, "role": (roles or {}).get(n, "Feature"), "type": (types or {}).get(n)}
            for n in header.split(",")
        ]
        data = {
            "uci_id": number,
            "name": "Example",
            "data_url": f"{self.url}/file/{number}.csv",
            "num_instances": len(rows),
            "variables": variables,
        }
        reply = {"status": 200, "data": data | fields}
        self.pages[f"/api/dataset?id={number}"] = json.dumps(reply).encode()


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.append(self.path)
        by_name = re.search(r"/data_name/([^/]+)", self.path)
        body = self.server.pages.get(by_name[1] if by_name else self.path)
        fault = self.server.faults.get("file" if self.path.startswith("/file") else "description")
        if fault == "stall":
            self.server.released.wait(10)
        elif fault == "502":
            self._reply(502, b"Bad gateway")
        elif fault == "html":
            self._reply(200, PAGE)
        elif fault == "cut":
            self._reply(200, body[: len(body) // 2], stated=len(body))
        elif fault == "fewer rows":
            self._reply(200, body[: body.index(b"\n", len(body) // 2) + 1])
        elif body is not None:
            self._reply(200, body)
        elif self.path.startswith("/api/v1"):
            self._reply(412, _xml("error", code=372 if by_name else 111, message="Unknown"))
        else:
            self._reply(200, b'{"status": 404, "message": "Not found"}')

    def _reply(self, status, body, stated=None):
        self.send_response(status)
        self.send_header("Content-Length", str(stated or len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass
