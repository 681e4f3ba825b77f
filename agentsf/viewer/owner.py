"""Whether a connection over loopback comes from the account that runs the viewer."""

import os
import platform
import socket
import sys
from pathlib import Path

Address = tuple[str, int]

_ESTABLISHED = "01"


def is_own(client: Address, server: Address) -> bool:
    """Only Linux lists each socket's owner. Under WSL the browser runs on Windows, outside that list."""
    if sys.platform != "linux" or "microsoft" in platform.release().lower():
        return True
    wanted = [_as_listed(client), _as_listed(server), _ESTABLISHED]
    rows = (line.split() for line in Path("/proc/net/tcp").read_text().splitlines())
    return any(row[1:4] == wanted and int(row[7]) in (os.geteuid(), 0) for row in rows)


def _as_listed(address: Address) -> str:
    host, port = address
    return f"{int.from_bytes(socket.inet_aton(host), sys.byteorder):08X}:{port:04X}"
