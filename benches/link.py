#!/usr/bin/env python3
"""A thin network in front of an HTTP server on 127.0.0.1.

Each request waits for the delay, and all responses share the bandwidth.
"""

import argparse
import asyncio
import math
import re
import threading
import time
from contextlib import suppress

PIECE_BYTES = 256 << 10

# Short sleeps overshoot, so the link may run this far ahead.
SLACK_SECONDS = 0.003


class Link:
    """Runs on a thread of its own, and counts requests and the bytes of responses."""

    def __init__(
        self, server_port: int, delay_seconds: float, bytes_per_second: float = math.inf, port: int = 0
    ) -> None:
        self.server_port, self.delay_seconds = server_port, delay_seconds
        self.bytes_per_second, self.free_at = bytes_per_second, 0.0
        self.requests = self.bytes = 0
        loop = asyncio.new_event_loop()
        listener = loop.run_until_complete(asyncio.start_server(self.serve, "127.0.0.1", port, backlog=1024))
        self.port: int = listener.sockets[0].getsockname()[1]
        threading.Thread(target=loop.run_forever, daemon=True).start()

    async def serve(self, client_in: asyncio.StreamReader, client_out: asyncio.StreamWriter) -> None:
        server_in, server_out = await asyncio.open_connection(
            "127.0.0.1", self.server_port, limit=PIECE_BYTES
        )
        responses = asyncio.create_task(self.relay(server_in, client_out))
        with suppress(asyncio.IncompleteReadError, ConnectionError):
            while request := await client_in.readuntil(b"\r\n\r\n"):
                self.requests += 1
                await asyncio.sleep(self.delay_seconds)
                server_out.write(request)
                if length := re.search(rb"(?i)\r\ncontent-length: (\d+)", request):
                    server_out.write(await client_in.readexactly(int(length[1])))
        responses.cancel()
        server_out.close()
        client_out.close()

    async def relay(self, server_in: asyncio.StreamReader, client_out: asyncio.StreamWriter) -> None:
        with suppress(ConnectionError):
            while data := await server_in.read(PIECE_BYTES):
                # `rclone serve s3` answers a range with 200, where S3 says 206.
                if data.startswith(b"HTTP/1.1 200 ") and b"\r\nContent-Range: " in data[:1000]:
                    data = data.replace(b"200", b"206", 1)
                await self.carry(len(data))
                client_out.write(data)
                await client_out.drain()
        client_out.close()

    async def carry(self, size_bytes: int) -> None:
        now = time.monotonic()
        self.bytes += size_bytes
        self.free_at = max(self.free_at, now) + size_bytes / self.bytes_per_second
        if self.free_at - now > SLACK_SECONDS:
            await asyncio.sleep(self.free_at - now - SLACK_SECONDS)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("port", type=int, help="the port to serve")
    parser.add_argument("server_port", type=int, help="the port of the server behind the link")
    parser.add_argument("--delay-ms", type=float, default=20)
    parser.add_argument("--mbps", type=float, default=100, help="megabytes a second")
    arguments = parser.parse_args()
    Link(arguments.server_port, arguments.delay_ms / 1000, arguments.mbps * 1e6, arguments.port)
    threading.Event().wait()


if __name__ == "__main__":
    main()
