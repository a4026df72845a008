"""Other tools, training the reference workloads. Run one as `python -m peers.NAME` in bench/."""
