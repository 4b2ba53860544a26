from tests.cli.conftest import command  # noqa: F401
from tests.execution.conftest import _own_folder, service  # noqa: F401
