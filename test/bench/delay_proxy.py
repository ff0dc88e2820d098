"""A loopback proxy that adds 1 ms in each direction and prints its own port.

Usage: delay_proxy.py PORT
"""

import socket
import sys
import threading
import time
from contextlib import suppress


def forward_data(source: socket.socket, target: socket.socket) -> None:
    target.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    with suppress(OSError):
        while data := source.recv(1 << 20):
            time.sleep(0.001)
            target.sendall(data)
        target.shutdown(socket.SHUT_WR)


def main() -> None:
    listener = socket.create_server(("127.0.0.1", 0), backlog=256)
    print(listener.getsockname()[1], flush=True)
    while True:
        client = listener.accept()[0]
        server = socket.create_connection(("127.0.0.1", int(sys.argv[1])))
        for sockets in (client, server), (server, client):
            threading.Thread(target=forward_data, args=sockets, daemon=True).start()


if __name__ == "__main__":
    main()
