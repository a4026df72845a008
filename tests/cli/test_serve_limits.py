"""A server, against clients that are slow, rude, many or not allowed."""

import json
import signal
import socket
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from job_support import wait_for, write
from serving_support import Client

ROW = {"site": "news", "hour": 9}


def post(body, length=None):
    head = f"POST /invocations HTTP/1.1\r\nContent-Length: {length or len(body)}"
    return f"{head}\r\n\r\n{body}".encode()


def all_of(connection):
    with connection, connection.makefile("rb") as reader:
        return reader.read()


def raw(client, data):
    connection = socket.create_connection(client.address, timeout=60)
    connection.sendall(data)
    return connection


def test_any_address_but_loopback_needs_a_token(fitmill, model, serve, monkeypatch):
    assert "needs a token" in fitmill.error("serve", model, "--host=0.0.0.0")
    assert "answers only to localhost" in serve(model).error(ROW, 403, Host="rebound.example")

    monkeypatch.setenv("FITMILL_TOKEN", "0123456789abcdef")
    client = serve(model)
    client.send("/ping")
    for wrong in "", "Bearer ", "Bearer 0123456789abcde", "Bearer 0123456789abcdef0123456789abcdef":
        client.send("/invocations", ROW, 401, Authorization=wrong)
    client.send("/metrics", status=401)
    assert client.predict(ROW, Authorization="Bearer 0123456789abcdef", Host="proxy.example")


def test_limits_are_refused_quickly_and_the_server_goes_on(fitmill, model, serve):
    client = serve(model, "--set=serve.max_body_bytes=4e6", "--set=serve.max_buffered_bytes=1e6")
    assert b"413 " in all_of(raw(client, post("", 10**12)))
    assert "over the limit of 4,000,000 bytes" in client.error(" " * 5_000_000, 413)
    assert "too many large requests" in client.error(" " * 2_000_000, 503)
    assert "100,000 rows at most" in client.error("a,1\n" * 100_001, 413, Content_Type="text/csv")
    assert "uncompressed" in client.error(ROW, 415, Content_Encoding="gzip")
    assert b"431 " in all_of(raw(client, b"GET / HTTP/1.1\r\nA: " + b"a" * 20_000))
    assert b"400 " in all_of(raw(client, b"\x16\x03\x01 not HTTP\r\n\r\n"))
    assert len(client.predict("a,1\n" * 100_000, Content_Type="text/csv")) == 100_000
    assert "cannot listen on port" in fitmill.error("serve", model, f"--port={client.address[1]}")


def test_slow_and_vanishing_clients_hold_nothing(model, serve):
    client = serve(model, "--set=serve.transfer_seconds=0.5", "--set=serve.idle_seconds=2")
    slow, silent = raw(client, post("[", 100)), raw(client, b"")
    for _ in range(50):
        raw(client, post(json.dumps([ROW] * 500))).close()
        raw(client, post("[", 100)).close()
    assert client.predict(ROW)
    assert b"408 " in all_of(slow)
    assert all_of(silent) == b""
    fresh = Client(client.url)
    wait_for(lambda: fresh.metrics()["fitmill_connections"] == 1)


def test_one_connection_too_many_is_told_so(model, serve):
    client = serve(model, "--set=serve.max_connections=1")
    client.send("/ping")
    assert "too many connections" in Client(client.url).error(None, 503, "/ping")
    client.send("/ping")


def test_pipelined_and_dribbled_requests_are_answered_in_order(model, serve):
    client = serve(model)
    expected = [client.send("/invocations", ROW | {"hour": hour}) for hour in range(20)]
    data = b"".join(post(json.dumps(ROW | {"hour": hour})) for hour in range(20))
    connection = raw(client, data[:1000])
    for byte in data[1000:]:
        connection.sendall(bytes([byte]))
    connection.shutdown(socket.SHUT_WR)
    assert [
        line for line in all_of(connection).splitlines(True) if line.startswith(b"{")
    ] == expected


def test_requests_that_share_a_batch_do_not_affect_each_other(model, serve):
    client = serve(model, "--set=serve.threads=1")
    bodies = [[ROW | {"hour": "bad" if n % 5 == 0 else n}] * (n % 3 + 1) for n in range(40)]
    expected = [client.send("/invocations", body, None) for body in bodies]
    clients = [Client(client.url) for _ in bodies]
    for one in clients:
        one.send("/ping")
    # While it is frozen, they all arrive.
    client.process.send_signal(signal.SIGSTOP)
    for one, body in zip(clients, bodies, strict=True):
        one.connection.request("POST", "/invocations", json.dumps(body))
    client.process.send_signal(signal.SIGCONT)
    assert [one.connection.getresponse().read() for one in clients] == expected
    assert client.metrics()["fitmill_batches_total"] < 40 + 20


WAITS = """
import os, time
def model_fn(folder): pass
def transform_fn(model, body, content_type, accept):
    open("started", "w").close()
    while not os.path.exists("go"): time.sleep(0.01)
    return "{}"
"""


def test_a_full_queue_answers_503_and_shutting_down_drops_nothing(serve):
    client = serve(".", "--entry", write("a.py", WAITS), "--workers=1", "--set=serve.max_queue=1")
    with ThreadPoolExecutor() as pool:
        first = pool.submit(Client(client.url).send, "/invocations", {})
        wait_for(Path("started").exists)
        second = pool.submit(Client(client.url).send, "/invocations", {})
        wait_for(lambda: client.metrics()["fitmill_queued_requests"] == 1)
        assert "queue is full" in client.error({}, 503)

        client.process.terminate()
        assert client.connection.sock.recv(1) == b""
        with pytest.raises(ConnectionRefusedError):
            Client(client.url).send("/ping")
        write("go", "")
        assert first.result() == second.result() == b"{}"
    assert client.process.wait(60) == 0
