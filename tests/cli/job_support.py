"""What the tests of jobs share."""

import json
import os
import tarfile
import textwrap
import time
from pathlib import Path

# Prefixes that run a command on a system of another kind.
AS_ORDINARY_USER = ["unshare", "--user", "--map-user=1000", "--map-group=1000"]
WITHOUT_NAMESPACES = [
    *["unshare", "--user", "--map-root-user", "sh", "-c"],
    *['echo 0 > /proc/sys/user/max_mnt_namespaces && exec "$@"', "sh"],
]

# Prints what it was told, as one line of JSON.
REPORT = """
import json, os, socket, sys
print(json.dumps({"argv": sys.argv[1:], "env": dict(os.environ), "host": socket.gethostname()}))
"""


def write(name, text):
    path = Path(name)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(textwrap.dedent(text).lstrip("\n"))
    return name


def wait_for(find, seconds=90):
    deadline = time.monotonic() + seconds
    while not (found := find()):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    return found


def reports_in(log):
    """What REPORT printed, by the name of the process, which is empty if there was only one."""
    found = {}
    for line in log.splitlines():
        label, brace, rest = line.partition('{"argv"')
        if brace:
            found[label.strip("[] ")] = json.loads(brace + rest)
    return found


def files_in(archive):
    with tarfile.open(archive) as files:
        return {item.name: files.extractfile(item).read() for item in files if not item.isdir()}


def processes_of(home):
    """The name of each living process that was started for a job of this home, by its id."""
    found = {}
    for folder in Path("/proc").glob("[0-9]*"):
        try:
            if f"FITMILL_HOME={home}".encode() in (folder / "environ").read_bytes().split(b"\0"):
                found[int(folder.name)] = (folder / "comm").read_text().strip()
        except OSError:
            continue
    found.pop(os.getpid(), None)
    return found


class Jobs:
    def __init__(self, fitmill, home):
        self.fitmill, self.home = fitmill, home

    def __call__(self, *arguments, **options):
        return self.fitmill("job", *arguments, **options)

    def run(self, *arguments, status=0, **options):
        """Submits and waits. Gives what `show` does, with the log."""
        result = self("submit", "--json", *arguments, status=status, **options)
        job = json.loads(result.stdout)
        return {**job, "log": self.log(job["name"]), "stderr": result.stderr}

    def start(self, *arguments, until=None, **options):
        """Submits, waits until the log has some text, and gives the name."""
        name = self("submit", "--no-wait", *arguments, **options).stdout.strip()
        if until:
            self.until(name, until)
        return name

    def until(self, name, text):
        wait_for(lambda: text in self.log(name))

    def refusal(self, *arguments):
        before = sorted(self.home.rglob("*"))
        message = self.fitmill.error("job", "submit", *arguments)
        assert sorted(self.home.rglob("*")) == before
        return message

    def show(self, name):
        return self.fitmill.json("job", "show", name)

    def ended(self, name):
        self("logs", "--follow", "--tail=0", name)
        return self.show(name)

    def log(self, name):
        return self("logs", name, errors="replace").stdout

    def processes(self):
        return processes_of(self.home)
