"""Putting data where jobs can read it."""

import os

from fitmill import _jobs
from fitmill._sdk import StrPath


def upload_data(path: StrPath, bucket: str | None = None, key_prefix: str = "data") -> str:
    """Copies a file or a folder below `key_prefix`, and gives the URI to pass to `fit`.

    `bucket` is an S3 bucket's name, or any folder's URI, such as gs://name or file:///data.
    Without one, the copy goes to `uploads` in Fitmill's home, and needs no credentials.
    """
    if bucket is None:
        bucket = f"file://{_jobs.home()}/uploads"
    elif "://" not in bucket:
        bucket = f"s3://{bucket}"
    return _jobs.upload_data(os.fspath(path), f"{bucket.removesuffix('/')}/{key_prefix.strip('/')}")
