"""Keep a peer off the network. torchrun, for one, asks DNS for the name of its own address."""

import fcntl
import os
import socket
import struct
from pathlib import Path

SET_INTERFACE_FLAGS = 0x8914
UP = 1


def go_offline() -> None:
    """Move this process, which must have one thread, to a network that has only loopback."""
    user, group = os.geteuid(), os.getegid()
    os.unshare(os.CLONE_NEWUSER | os.CLONE_NEWNET)
    Path("/proc/self/setgroups").write_text("deny")
    Path("/proc/self/uid_map").write_text(f"{user} {user} 1")
    Path("/proc/self/gid_map").write_text(f"{group} {group} 1")
    with socket.socket() as control:
        fcntl.ioctl(control, SET_INTERFACE_FLAGS, struct.pack("16sH22x", b"lo", UP))
