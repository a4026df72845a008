"""Measure `fitmill serve` beside FastAPI and MLServer on ONNX Runtime. Needs wrk and nginx."""

import argparse
import os
import signal
import subprocess
import time
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from harness import envs, report
from harness.load import CONNECTIONS, Load, result_of, running, start_wrk
from harness.offline import go_offline
from harness.paths import BENCH, scratch
from harness.process import note, run
from harness.servers import FITMILL, TRAINING, Server, make_bodies, servers_of, variables

NGINX = """user root; daemon off; master_process off; pid nginx.pid; events {}
http { access_log off; keepalive_requests 1000000000;
  client_body_temp_path .; proxy_temp_path .; fastcgi_temp_path .;
  uwsgi_temp_path .; scgi_temp_path .;
  server { listen 127.0.0.1:8080; return 200 '{"predictions":[0.5]}'; } }"""


def train(model: str) -> Path:
    config, folder = BENCH / f"workloads/{model}.yaml", Path(model).absolute()
    run([FITMILL, "train", TRAINING.path(), "--config", config, "--model-dir", folder])
    return folder


def at_rate(server: Server, bodies: Sequence[str], seconds: int, rate: float) -> Load:
    """wrk has no set rate, so its connections pause for as long as still gives at least `rate`."""
    pause = int(1000 * CONNECTIONS / rate)
    while pause > 0 and (slowed := server.load(bodies, 1, pause)).rate < rate:
        pause = min(pause - 1, int(pause * slowed.rate / rate))
    return server.load(bodies, seconds, pause)


def compare(model: str, python: Path, workloads: dict[str, list[str]], seconds: int) -> None:
    folder = train(model)
    run([python, "-m", "peers.serving_peer", folder / "best", TRAINING.path(), Path.cwd()])
    servers = servers_of(folder, python)
    loads: dict[tuple[str, str], Load] = {}
    expected: dict[str, list[float]] = {}
    for name, server in servers.items():
        note(f"{model}: {name}")
        with running(server.command, variables(), partial(server.scores, workloads["one row"][0])):
            # Every worker must be up, or the first takes all the connections.
            time.sleep(3)
            for kind, bodies in workloads.items():
                scores = [score for body in bodies[:20] for score in server.scores(body)]
                if (
                    max(map(lambda a, b: abs(a - b), scores, expected.setdefault(kind, scores)))
                    > 1e-5
                ):
                    raise SystemExit(f"{name} gives other scores")
                server.load(bodies, 1)
                # How connections fall to a peer's workers is a matter of luck.
                tries = [server.load(bodies, seconds) for _ in range(3)]
                loads[kind, name] = max(tries, key=lambda load: load.rate)
                if name == "Fitmill":
                    rate = max(loads[kind, peer].rate for peer in ("FastAPI", "MLServer"))
                    loads[kind, "Fitmill, at the better peer's rate"] = at_rate(
                        server, bodies, seconds, rate
                    )
    for (kind, name), load in sorted(loads.items(), key=lambda item: item[0][0], reverse=True):
        print(
            f"| `{model}`, {kind} | {name} | {load.rate:,.0f} | {load.p99_ms:.2f} ms |", flush=True
        )


def limit(bodies: Sequence[str], seconds: int) -> None:
    Path("nginx.conf").write_text(NGINX)
    server = Server(["nginx", "-p", Path.cwd(), "-e", "stderr", "-c", "nginx.conf"])
    with running(server.command, os.environ, partial(server.scores, bodies[0])):
        load = server.load(bodies, seconds)
    print(f"| a constant | nginx | {load.rate:,.0f} | {load.p99_ms:.2f} ms |\n", flush=True)


def swap(bodies: Sequence[str], count: int, seconds: int) -> None:
    folder = Path("deepfm").absolute()
    url = (
        run([FITMILL, "endpoint", "deploy", folder, "--name=swaps"]).stdout.strip() + "/invocations"
    )
    try:
        steady = result_of(start_wrk(url, bodies, 3 * seconds))
        wrk = start_wrk(url, bodies, 3600)
        for _ in range(count):
            run([FITMILL, "endpoint", "update", "swaps", folder])
        wrk.send_signal(signal.SIGINT)
        swapping = result_of(wrk)
    finally:
        subprocess.run([FITMILL, "endpoint", "delete", "swaps"], check=True)
    megabytes = sum(file.stat().st_size for file in (folder / "best").iterdir()) / 1e6
    print(f"| `deepfm` of {megabytes:.0f} MB, one row | Requests | Failed | A second | p99 |")
    print("|---|---:|---:|---:|---:|")
    for name, load in ("steady", steady), (f"during {count} swaps", swapping):
        counts = f"{load.requests:,} | {load.failed} | {load.rate:,.0f}"
        print(f"| {name} | {counts} | {load.p99_ms:.2f} ms |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=int, default=3, help="of each of three loads")
    parser.add_argument("--swaps", type=int, default=100)
    args = parser.parse_args()
    python, workloads = envs.python_of("serving"), make_bodies()
    print(
        f"{report.machine()}; wrk with 1 thread and {CONNECTIONS} connections, on the same cores.\n"
    )
    go_offline()
    with scratch() as folder:
        os.chdir(folder)
        os.environ["FITMILL_HOME"] = str(folder / "home")
        print("| Request | Server | A second | p99 |\n|---|---|---:|---:|")
        for model in "fm", "deepfm":
            compare(model, python, workloads, args.seconds)
        limit(workloads["one row"], args.seconds)
        swap(workloads["one row"], args.swaps, args.seconds)


if __name__ == "__main__":
    main()
