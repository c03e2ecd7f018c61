"""A loopback proxy in front of a test's own MLflow server, which fails the requests that a rule picks."""

import http.client
from contextlib import contextmanager
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread
from urllib.parse import urlsplit


@dataclass(frozen=True)
class Request:
    method: str
    path: str
    headers: dict
    body: bytes

    @property
    def writes(self):
        return self.method != "GET" and not self.path.endswith("/search")


class _Handler(BaseHTTPRequestHandler):
    def relay(self):
        proxy = self.server
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        request = Request(self.command, self.path, dict(self.headers), body)
        proxy.requests.append(request)
        fault = proxy.rule(request)
        if isinstance(fault, int):
            self.answer(fault, b"injected fault", {})
        elif isinstance(fault, tuple):
            self.answer(*fault)
        elif fault != "drop":
            sent = body[: len(body) // 2] if fault == "half" else body
            upstream = http.client.HTTPConnection(proxy.upstream, timeout=120)
            upstream.request(self.command, self.path, sent, request.headers | {"Content-Length": str(len(sent))})
            reply = upstream.getresponse()
            content = reply.read()
            upstream.close()
            if fault is None:
                self.answer(reply.status, content, {"Content-Type": reply.getheader("Content-Type", "text/plain")})
            elif fault == "half":
                self.answer(410, b"cut short", {})

    do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = relay

    def answer(self, status, content, headers):
        self.send_response(status)
        for name, value in (headers | {"Content-Length": len(content)}).items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, *_):
        pass


class _Proxy(ThreadingHTTPServer):
    request_queue_size = 64

    def handle_error(self, *_):
        """Clients are killed on purpose."""


@contextmanager
def faulty_proxy(upstream):
    """Yields the proxy, with `uri`, the `requests` so far, and a `rule` to set.

    The rule gets each Request. It returns None to pass it on; a status, or a status, body and headers, to answer
    with; "drop" to hang up; "lose-reply" to pass it on and hang up; or "half" to pass on half of its body and fail.
    """
    with _Proxy(("127.0.0.1", 0), _Handler) as proxy:
        proxy.upstream, proxy.uri = urlsplit(upstream).netloc, f"http://127.0.0.1:{proxy.server_port}"
        proxy.requests, proxy.rule = [], lambda request: None
        Thread(target=proxy.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield proxy
        finally:
            proxy.shutdown()
