import pytest


@pytest.fixture(autouse=True)
def _own_folder(tmp_path, monkeypatch):
    """Default run directories go to the test's own folder."""
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def service(monkeypatch):
    """A stand-in for IBM's service, as the default account, with our waits cut short."""
    from tests.execution.stand_in import StandIn

    stand_in = StandIn()
    for name, value in stand_in.environment.items():
        monkeypatch.setenv(name, value)
    for name in ("SETTLE_SECONDS", "FIRST_POLL_SECONDS"):
        monkeypatch.setattr(f"qiskit_tdesign.execution.runtime.{name}", 0.001)
    yield stand_in
    stand_in.close()
