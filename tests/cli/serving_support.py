"""What the tests of servers share."""

import http.client
import io
import json
import re
import subprocess
from pathlib import Path
from urllib.parse import urlsplit

import numpy as np

ENVIRONMENTS = Path(__file__).resolve().parents[2] / "build/environments"


def npy(array):
    packed = io.BytesIO()
    np.save(packed, array)
    return packed.getvalue()


def run_with(environment, source, *arguments):
    """Runs Python source in one of the tests' environments, and gives its last line as JSON."""
    command = [ENVIRONMENTS / environment / "bin/python", "-c", source, *map(str, arguments)]
    return json.loads(subprocess.check_output(command, text=True).splitlines()[-1])


class Client:
    """Speaks HTTP to one server, over one connection."""

    def __init__(self, url):
        self.url, self.address = url, (urlsplit(url).hostname, urlsplit(url).port)
        self.connection = http.client.HTTPConnection(*self.address, timeout=90)

    def send(self, path, body=None, status=200, **headers):
        if isinstance(body, dict | list):
            body, headers = json.dumps(body), {"Content_Type": "application/json", **headers}
        body = body.encode() if isinstance(body, str) else body
        headers = {name.replace("_", "-"): value for name, value in headers.items()}
        self.connection.request("GET" if body is None else "POST", path, body, headers)
        self.reply = self.connection.getresponse()
        answer = self.reply.read()
        assert status in {None, self.reply.status}, answer
        return answer

    def json(self, path, body=None, **options):
        return json.loads(self.send(path, body, **options))

    def predict(self, body, **headers):
        return self.json("/invocations", body, **headers)["predictions"]

    def error(self, body, status=400, path="/invocations", **headers):
        return self.json(path, body, status=status, **headers)["error"]

    def metrics(self):
        lines = self.send("/metrics").decode().splitlines()
        return {line.rsplit(" ", 1)[0]: float(line.split()[-1]) for line in lines if line[0] != "#"}


def start_server(program, *arguments):
    command = [program, "serve", *map(str, arguments), "--port=0"]
    log = Path(f"server-{len(list(Path().glob('server-*')))}.log")
    with log.open("w") as file:
        process = subprocess.Popen(command, stderr=file)
    while not (match := re.search(r"http://\S+\n", log.read_text())):
        try:
            process.wait(0.02)
        except subprocess.TimeoutExpired:
            continue
        raise AssertionError(log.read_text())
    client = Client(match[0].strip())
    client.process = process
    return client
