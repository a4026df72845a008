"""Object stores on loopback."""

import contextlib
import os
import socket
import subprocess
import urllib.request
from pathlib import Path

import pyarrow.fs
from job_support import wait_for
from serving_support import ENVIRONMENTS

PROGRAMS = ENVIRONMENTS / "stores/bin"
KEY, SECRET = "not-a-credential", "nor-is-this-one"


@contextlib.contextmanager
def running(command_at, health, **options):
    """Gives the server's address once it answers."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    url = f"http://127.0.0.1:{port}"

    def answers():
        with contextlib.suppress(OSError), urllib.request.urlopen(url + health):
            return True

    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(command_at(port), **quiet, **options) as server:
        try:
            wait_for(answers)
            yield url
        finally:
            server.kill()


def minio(folder):
    switches = dict.fromkeys(["MINIO_UPDATE", "MINIO_BROWSER", "MINIO_CALLHOME_ENABLE"], "off")
    program = [PROGRAMS / "minio", "server", "--certs-dir", folder / "certs", folder / "data"]
    return running(
        lambda port: [*program, f"--address=127.0.0.1:{port}"],
        "/minio/health/cluster",
        env={**os.environ, **switches, "MINIO_ROOT_USER": KEY, "MINIO_ROOT_PASSWORD": SECRET},
    )


def google_stand_in(folder):
    program = [PROGRAMS / "gcp-storage-emulator", "start", "--in-memory", "--default-bucket=bucket"]
    return running(
        lambda port: [*program, "--host=127.0.0.1", f"--port={port}"],
        "/storage/v1/b/bucket",
        cwd=folder,
    )


class Bucket:
    """A new S3 bucket, as a client other than Fitmill sees it."""

    def __init__(self, url, name):
        self.uri = f"s3://{name}"
        system = pyarrow.fs.S3FileSystem(
            endpoint_override=url,
            access_key=KEY,
            secret_key=SECRET,
            region="us-east-1",
            allow_bucket_creation=True,
        )
        system.create_dir(name)
        self.system = pyarrow.fs.SubTreeFileSystem(name, system)

    def put(self, key, path):
        with self.system.open_output_stream(key, compression=None) as stream:
            stream.write(Path(path).read_bytes())
        return f"{self.uri}/{key}"

    def get(self, key):
        with self.system.open_input_stream(key, compression=None) as stream:
            return stream.read()

    def keys(self, folder):
        selector = pyarrow.fs.FileSelector(folder, allow_not_found=True, recursive=True)
        return sorted(file.path for file in self.system.get_file_info(selector) if file.is_file)
