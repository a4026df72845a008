"""What the stand-ins for the clouds share."""

import contextlib
import json
import subprocess
import threading
import time
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from job_support import write
from serving_support import ENVIRONMENTS

PROGRAMS = ENVIRONMENTS / "clouds/bin"

# Faults: the server acts and hangs up, hangs up without acting, or says to slow down.
LOSE_REPLY, LOSE_REQUEST, THROTTLE = "lose reply", "lose request", "throttle"


@contextlib.contextmanager
def running_oracle():
    """Gives a way to call the functions of cloud_oracle.py."""
    command = [PROGRAMS / "python", Path(__file__).with_name("cloud_oracle.py")]
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    ) as process:

        def ask(*call):
            print(json.dumps(call), file=process.stdin, flush=True)
            answer = json.loads(process.stdout.readline())
            assert "error" not in answer, answer["error"]
            return answer["result"]

        yield ask


def hide_own_tools(monkeypatch):
    """Leaves no cloud's command-line tool or configuration to be found, and no proxy."""
    monkeypatch.setenv("PATH", str(Path("bin").resolve()))
    monkeypatch.setenv("HOME", str(Path.cwd()))
    monkeypatch.setenv("no_proxy", "127.0.0.1")


def fake_tool(name, script):
    Path(write(f"bin/{name}", "#!/bin/sh\n" + script)).chmod(0o755)


@dataclass
class Call:
    path: str
    headers: dict
    body: str
    operation: str = ""
    input: dict = field(default_factory=dict)
    time: float = field(default_factory=time.monotonic)


class Handler(BaseHTTPRequestHandler):
    # A connection that is kept open is one on which libcurl would repeat a request.
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0))).decode()
        headers = {name.lower(): value for name, value in self.headers.items()}
        reply = self.server.serve(self.command, Call(self.path, headers, body))
        self.close_connection = reply is None
        if reply:
            status, content = reply
            content = content if isinstance(content, bytes) else json.dumps(content).encode()
            self.send_response(status)
            self.send_header("Content-Length", str(len(content)))
            self.end_headers()
            self.wfile.write(content)

    do_GET = do_POST  # noqa: N815

    def log_message(self, *_):
        pass


class StandIn(ThreadingHTTPServer):
    """Checks and records each call, and answers it unless `faults` lists one for its operation.

    A subclass has `check`, which fills in a call's operation and input, `answer` and `throttled`.
    """

    def __init__(self, oracle):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.oracle, self.lock = oracle, threading.Lock()
        self.calls, self.faults, self.mistakes = [], {}, []
        threading.Thread(target=self.serve_forever, args=[0.01]).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()
        assert self.mistakes == []

    def serve(self, method, call):
        with self.lock:
            try:
                self.check(method, call)
                self.calls.append(call)
                fault = (self.faults.get(call.operation) or [None]).pop(0)
                if fault not in {None, LOSE_REPLY}:
                    return self.throttled if fault == THROTTLE else None
                reply = self.answer(call)
            except Exception as mistake:
                self.mistakes.append((call, mistake))
                return 400, {"message": repr(mistake)}
            return None if fault else reply

    def made(self, operation):
        return [call for call in self.calls if call.operation == operation]

    def inputs(self, operation):
        return [call.input for call in self.made(operation)]
