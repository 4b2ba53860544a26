import pytest


@pytest.fixture(autouse=True)
def _own_folder(tmp_path, monkeypatch):
    """Default run directories go to the test's own folder."""
    monkeypatch.chdir(tmp_path)
