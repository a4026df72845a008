"""A handle to a job."""

import contextlib
import functools
import threading
import warnings
from collections.abc import Iterator
from typing import Any

from fitmill import _jobs
from fitmill._log_lines import LogLines
from fitmill.errors import Error


class TrainingJob:
    """The job goes on without this, and without this process."""

    def __init__(self, job: _jobs.Job) -> None:
        self._job = job

    @property
    def name(self) -> str:
        return self._job.name

    def describe(self) -> dict[str, Any]:
        """Its `state`, `reason`, `metrics`, `model_data` and `spec`, among others."""
        return {"name": self.name, "spec": self._job.spec(), **self._job.status()}

    def wait(self, logs: bool = True) -> None:
        """Raises unless the job completes. Ctrl-C leaves it running."""
        with LogLines(functools.partial(print, flush=True)) as write:
            self._job.wait(write if logs else None)

    def stop(self) -> None:
        """Asks the job to stop, and does not wait."""
        self._job.stop()

    @contextlib.contextmanager
    def tensorboard(self) -> Iterator[None]:
        """Runs TensorBoard until the block or the job ends, and prints its URL."""
        is_over = threading.Event()

        def run() -> None:
            try:
                self._job.tensorboard(
                    lambda url: print(f"TensorBoard is at {url.decode()}", flush=True),
                    is_over.is_set,
                )
            except Error as error:
                if not is_over.is_set():
                    warnings.warn(f"the job goes on without TensorBoard: {error}", stacklevel=1)

        thread = threading.Thread(target=run)
        thread.start()
        try:
            yield
        finally:
            is_over.set()
            thread.join()
