"""Ways to stop work at a chosen point, and to damage what it saved."""

import copy
import errno
import itertools
import os
from contextlib import contextmanager
from unittest import mock

import pytest

DISK_FULL = OSError(errno.ENOSPC, "No space left on device")

_ODD_VALUES = [None, True, -1, 0, 7, 10**30, 0.5, float("nan"), float("inf"), "nan", "x", ""]
_ODD_VALUES += [[], [None], [[1]], [-1, 99], {}, {"a": 1}]


@contextmanager
def failing(target, error, *, call=0):
    """Raise `error` in place of one call to `target`, given as (owner, name)."""
    real, calls = getattr(*target), itertools.count()

    def stand_in(*args, **options):
        if next(calls) == call:
            raise copy.copy(error)
        return real(*args, **options)

    with mock.patch.object(*target, stand_in):
        yield


def failing_write(error, number):
    """Stop one of the coming file writes just before it is complete."""
    return failing((os, "fsync"), error, call=number)


@contextmanager
def files_up_to(size):
    """Have the system itself refuse to write more of a file, as on a full disk."""
    resource = pytest.importorskip("resource")
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        # An import meanwhile would leave its bytecode cut short, and the environment broken.
        with mock.patch("sys.dont_write_bytecode", True):
            yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


def damaged_bytes(data, rng):
    """Return `data` with a bit flipped, cut short, or with a stretch zeroed, lost or doubled."""
    at, length = rng.randrange(len(data)), rng.choice([1, 4, 40])
    head, stretch, tail = data[:at], data[at : at + length], data[at + length :]
    flipped = head + bytes([data[at] ^ 1 << rng.randrange(8)]) + data[at + 1 :]
    zeroed = head + bytes(len(stretch)) + tail
    return rng.choice([flipped, flipped, head, zeroed, head + tail, head + 2 * stretch + tail])


def edited(record, rng):
    """Return a JSON record with one entry, at any depth, removed or replaced."""
    record = node = copy.deepcopy(record)
    while True:
        key = rng.choice(list(node) if isinstance(node, dict) else range(len(node)))
        if isinstance(node[key], dict | list) and node[key] and rng.random() < 0.8:
            node = node[key]
        elif rng.random() < 0.2:
            del node[key]
            return record
        else:
            node[key] = rng.choice(_ODD_VALUES)
            return record
