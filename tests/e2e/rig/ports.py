"""Ports on loopback for the servers that tests start."""

import atexit
import socket


def reserve_port():
    """A port that the system gives to nobody else while this process lives, so it stays free while
    a server starts or restarts. A server that sets SO_REUSEADDR can listen on it."""
    holder = socket.socket()
    atexit.register(holder.close)
    holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    holder.bind(("127.0.0.1", 0))
    return holder.getsockname()[1]
