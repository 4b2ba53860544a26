"""Keeps every test from IBM's real service, even where the developer has a saved account."""

import os
import sys


def _refuse_ibm(event, arguments):
    if event == "socket.getaddrinfo" and "ibm" in str(arguments[0]).lower():
        raise RuntimeError(f"A test tried to reach {arguments[0]}.")


def keep_from_ibm():
    # An account in the environment comes before any saved one, in child processes too. This one
    # names no real channel, so opening it fails before any request. The stand-in sets its own.
    os.environ |= {"QISKIT_IBM_TOKEN": "none", "QISKIT_IBM_CHANNEL": "none"}
    # A proxy would look the name up in our place.
    direct = ",".join(filter(None, [os.environ.get("no_proxy"), "127.0.0.1", ".ibm.com"]))
    os.environ |= {"no_proxy": direct, "NO_PROXY": direct}
    sys.addaudithook(_refuse_ibm)
