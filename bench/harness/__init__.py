"""The parts of bench/run.py.

Only the standard library is imported here: Linux counts a parent's memory at the time of the fork
in its child's peak.
"""
