"""A TCP relay on loopback. The server behind it never sees a connection reset."""

import socket
import socketserver
import threading
from contextlib import suppress


class Relay:
    def __init__(self, target_port):
        relay = self

        class Handler(socketserver.BaseRequestHandler):
            def handle(self):
                with suppress(OSError), socket.create_connection(("127.0.0.1", target_port)) as end:
                    relay.join(self.request, end)

        self.tcp = socketserver.ThreadingTCPServer(("127.0.0.1", 0), Handler)
        self.tcp.daemon_threads = True
        self.port = self.tcp.server_address[1]
        threading.Thread(target=self.tcp.serve_forever, args=(0.05,), daemon=True).start()

    def requests(self, client):
        """What is passed on to the server, piece by piece."""
        return iter(lambda: client.recv(65536), b"")

    def answers(self, server):
        return iter(lambda: server.recv(65536), b"")

    def join(self, client, server):
        for end in (client, server):
            end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        sender = threading.Thread(target=pass_on, args=(self.requests(client), server), daemon=True)
        sender.start()
        pass_on(self.answers(server), client)
        sender.join()

    def stop(self):
        self.tcp.shutdown()
        self.tcp.server_close()


def pass_on(pieces, receiver):
    """Reads to the end even if the receiver is gone: to close with bytes unread sends a reset."""
    with suppress(OSError):
        for piece in pieces:
            with suppress(OSError):
                receiver.sendall(piece)
    with suppress(OSError):
        receiver.shutdown(socket.SHUT_WR)
