"""Which network interface the nodes of a job can reach each other by.

Gloo would bind to whatever this host's name resolves to, which on Debian and Ubuntu is loopback.
"""

import ipaddress
import os
import socket
from contextlib import suppress

import psutil


def interface_towards(first_node: str) -> str | None:
    addresses = {
        address.address: name
        for name, found in psutil.net_if_addrs().items()
        for address in found
        if address.family == socket.AF_INET
    }
    with suppress(OSError), socket.socket(type=socket.SOCK_DGRAM) as route:
        route.connect((first_node, 1))  # sends nothing, but picks the route
        own = route.getsockname()[0]
        one_node = os.environ.get("LOCAL_WORLD_SIZE") == os.environ.get("WORLD_SIZE")
        by_loopback_name = ipaddress.ip_address(own).is_loopback and not first_node.startswith(
            ("127.", "localhost")
        )
        if one_node or not by_loopback_name:
            return addresses.get(own)
        # This is the first node, and it knows itself only by loopback. The default route is the best guess.
        return _default_interface()
    return None


def _default_interface() -> str | None:
    with open("/proc/net/route") as table:  # noqa: PTH123
        return next((row[0] for row in map(str.split, table) if row[1] == "00000000"), None)
