"""What the peers that only read have in common."""

import json
import time
from collections.abc import Callable


def report_best(read: Callable[[], int]) -> None:
    """Print the rows that `read` counts, and the least of three times."""
    times = []
    for _ in range(3):
        start = time.perf_counter()
        rows = read()
        times.append(time.perf_counter() - start)
    print(json.dumps({"rows": rows, "seconds": min(times)}))
