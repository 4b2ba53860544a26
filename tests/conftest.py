from typing import NamedTuple

import numpy as np
import pytest
from hypothesis import settings

from qiskit_tdesign.cli.app import main
from tests.offline import keep_from_ibm

keep_from_ibm()

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=30, database=None)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def _own_folder(tmp_path, monkeypatch):
    """Default run directories go to the test's own folder."""
    monkeypatch.chdir(tmp_path)


@pytest.fixture(autouse=True)
def _short_waits(monkeypatch):
    monkeypatch.setattr("qiskit_tdesign.runners.patience.FIRST_WAIT_SECONDS", 0.001)


@pytest.fixture
def service(monkeypatch):
    """A stand-in for IBM's service, as the default account, with our waits cut short."""
    from tests.runners.stand_in import StandIn

    stand_in = StandIn()
    for name, value in stand_in.environment.items():
        monkeypatch.setenv(name, value)
    monkeypatch.setattr("qiskit_tdesign.runners.ibm.runner.SETTLE_SECONDS", 0.001)
    yield stand_in
    stand_in.close()


@pytest.fixture
def rng():
    return np.random.default_rng(0)


class Outcome(NamedTuple):
    status: int
    out: str
    err: str


@pytest.fixture
def command(capsys):
    """Return a function that runs qiskit-tdesign in an empty folder."""

    def run(*args):
        with pytest.raises(SystemExit) as stop:
            main([str(arg) for arg in args])
        return Outcome(stop.value.code or 0, *capsys.readouterr())

    return run
