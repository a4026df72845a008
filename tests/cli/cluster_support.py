"""Machines that are network namespaces, from which nothing can reach this one's network."""

import contextlib
import json
import os
import signal
import subprocess
from pathlib import Path

import numpy as np
from job_support import wait_for

HUB = "10.99.0.1"

RANKS_ADD_UP = """
import os, pathlib, torch, torch.distributed
torch.distributed.init_process_group("gloo")
total = torch.tensor(torch.distributed.get_rank() + 1)
torch.distributed.all_reduce(total)
print("sum", total.item())
files = " ".join(os.listdir("/opt/ml/input/data/training"))
pathlib.Path("/opt/ml/model", os.environ["SM_CURRENT_HOST"]).write_text(files)
torch.distributed.destroy_process_group()
"""


class Machine:
    """Namespaces, and a `prefix` that runs a command in them."""

    def __init__(self, name):
        command = ["unshare", "--net", "--uts", "sh", "-c", f"hostname {name}; echo; exec cat"]
        self.holder = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        assert self.holder.stdout.readline() == b"\n"
        self.prefix = ["nsenter", f"--target={self.holder.pid}", "--net", "--uts"]
        self.ip("link set lo up")

    def processes(self):
        """The name of each, by its id."""
        space, found = Path(f"/proc/{self.holder.pid}/ns/net").readlink(), {}
        for folder in Path("/proc").glob("[0-9]*"):
            with contextlib.suppress(OSError):
                if (folder / "ns/net").readlink() == space:
                    found[int(folder.name)] = (folder / "comm").read_text().strip()
        return found

    def switch_off(self):
        for pid in self.processes():
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)

    def ip(self, *commands):
        for command in commands:
            subprocess.run([*self.prefix, "ip", *command.split()], check=True)


class Network(contextlib.ExitStack):
    """A hub with a bridge, which machines can be joined to."""

    def __init__(self):
        super().__init__()
        self.hub = self._new_machine("localhost")
        self.prefix = self.hub.prefix
        self.hub.ip("link add br0 type bridge", f"addr add {HUB}/24 dev br0", "link set br0 up")
        self.machines = []

    def _new_machine(self, name):
        machine = Machine(name)
        self.enter_context(machine.holder)
        self.callback(machine.switch_off)
        return machine

    def add_machine(self):
        number = len(self.machines) + 2
        machine = self._new_machine(f"node{number}")
        machine.address, machine.link = f"10.99.0.{number}", f"link{number}"
        self.hub.ip(
            f"link add {machine.link} type veth peer name eth0 netns {machine.holder.pid}",
            f"link set {machine.link} master br0 up",
        )
        machine.ip(f"addr add {machine.address}/24 dev eth0", "link set eth0 up")
        self.machines.append(machine)
        return machine

    def cut(self, machine):
        """Its packets vanish, and nobody is told."""
        self.hub.ip(f"link set {machine.link} nomaster")

    def mend(self, machine):
        self.hub.ip(f"link set {machine.link} master br0")

    def start(self, command, log, **options):
        """A process that ends with the network, at the latest."""
        with Path(log).open("w") as file:
            process = subprocess.Popen(list(map(str, command)), stdout=file, stderr=file, **options)
        self.callback(process.wait)
        self.callback(process.kill)
        return process


def start_service(network, shell, script, folder, variables):
    """Runs a script of this folder until the network ends, and returns once it is ready."""
    command = [*shell, Path(__file__).with_name(script)]
    options = {"cwd": folder, "env": os.environ | variables, "stdin": subprocess.PIPE}
    process = network.start(command, folder / "log", **options)
    network.callback(process.communicate, timeout=20)
    wait_for(lambda: (folder / "ready").exists() or process.poll() is not None)
    assert process.poll() is None, (folder / "log").read_text()


def write_clicks(name, rows, seed=1):
    random = np.random.default_rng(seed)
    user, item = random.integers(3000, size=rows), random.integers(200, size=rows)
    price = random.normal(size=rows)
    click = random.logistic(size=rows) < np.sin(user) + 2 * np.cos(item) + price
    lines = (
        f"{c:d},u{u},i{i},{p:.3f}\n" for c, u, i, p in zip(click, user, item, price, strict=True)
    )
    Path(name).write_text("click,user,item,price\n" + "".join(lines))
    return name


def manifest_of(model_dir):
    return json.loads(Path(model_dir, "best/manifest.json").read_text())


def last_checkpoint(model_dir):
    steps = [int(path.name[5:]) for path in Path(model_dir).glob("checkpoints/step-*")]
    return max(steps, default=0)


def await_checkpoint(model_dir):
    return wait_for(lambda: last_checkpoint(model_dir))
