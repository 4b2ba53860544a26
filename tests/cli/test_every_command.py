import re
import shlex
import subprocess
import sys
from importlib.metadata import version

import pytest
import typer

from qiskit_tdesign.cli.app import app

COMMANDS = typer.main.get_command(app).commands
HEAVY = {"qiskit", "numba", "sklearn", "scipy", "matplotlib", "tensorflow", "pandas"}


@pytest.mark.parametrize("name", COMMANDS)
def test_help_has_json_and_examples_that_use_real_options(name, command):
    status, text, _ = command(name, "--help")
    options = {
        flag for param in COMMANDS[name].params for flag in param.opts + param.secondary_opts
    }
    examples = re.findall(rf"^\s+qiskit-tdesign {name}\b.*", text.partition("Example")[2], re.M)
    assert (status, "--json" in options, bool(examples)) == (0, True, True)
    words = [word for example in examples for word in shlex.split(example.rstrip("\\"))]
    assert {word for word in words if word.startswith("-")} <= options


@pytest.mark.parametrize("name", COMMANDS)
def test_a_mistake_exits_with_2_and_leaves_standard_output_empty(name, command):
    status, out, err = command(name, "--json", "--no-such-option")
    assert (status, out) == (2, "")
    assert "--no-such-option" in err


def test_the_module_runs_and_starts_without_heavy_imports():
    command = [sys.executable, "-X", "importtime", "-m", "qiskit_tdesign", "--version"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert done.stdout == f"qiskit-tdesign {version('qiskit-tdesign')}\n"
    assert not HEAVY & set(re.findall(r"\| +(\w+)", done.stderr))
