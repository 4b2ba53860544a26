"""Run studies, and write each one's numbers and figure."""

import json
from collections.abc import Callable, Iterable
from importlib import import_module
from pathlib import Path

from qiskit_tdesign.errors import TDesignError
from qiskit_tdesign.simulation.threads import check_threads
from qiskit_tdesign.storage import PathLike, atomic_write, make_folder, write_text
from qiskit_tdesign.studies.accuracy import algorithms_study, moments_study
from qiskit_tdesign.studies.comparison import comparison_study
from qiskit_tdesign.studies.figures import draw
from qiskit_tdesign.studies.monitored import monitored_study
from qiskit_tdesign.studies.noisy import noisy_study
from qiskit_tdesign.studies.otoc import otoc_study
from qiskit_tdesign.studies.results import Reproduction, StudyResult
from qiskit_tdesign.studies.scales import SCALES, Scale
from qiskit_tdesign.studies.unitary import lrc_study, rdc_study
from qiskit_tdesign.studies.unprepared import unprepared_study
from qiskit_tdesign.studies.workspace import Workspace

STUDIES: dict[str, Callable[[Workspace], StudyResult]] = {
    "algorithms": algorithms_study,
    "moments": moments_study,
    "lrc": lrc_study,
    "rdc": rdc_study,
    "noisy": noisy_study,
    "monitored": monitored_study,
    "otoc": otoc_study,
    "unprepared": unprepared_study,
    "comparison": comparison_study,
}

_FIGURE_DPI = 100


def reproduce(
    studies: Iterable[str] | str | None = None,
    *,
    scale: str | Scale = "quick",
    folder: PathLike = "tdesign-paper",
    threads: int | None = None,
    announce: Callable[[str], None] = lambda message: None,
) -> Reproduction:
    """Compute the paper's tables and figures.

    Args:
        studies: Names from `STUDIES`. The default is all of them.
        scale: "quick" for narrower circuits and a few minutes, or "full" for the paper's widths
            and budgets and a few hours.
        folder: Gets `SCALE/STUDY.json`, `.md` and `.png`, and under `work/` everything that took
            long, from which a later call resumes.
        threads: How many threads simulate. The default is one for each core.
        announce: Is told as each study starts, and where its files are when it ends.
    """
    names = _checked_names(studies)
    if isinstance(scale, str):
        if scale not in SCALES:
            raise TDesignError(f"The scale must be {' or '.join(SCALES)}, not {scale!r}.")
        scale = SCALES[scale]
    root = Path(folder).expanduser()
    work = Workspace(root / "work", scale, check_threads(threads))
    _check_tensorflow()
    output = root / scale.name
    make_folder(output)
    results = {}
    for number, name in enumerate(names, start=1):
        announce(f"Study {number} of {len(names)}: {name}")
        results[name] = STUDIES[name](work)
        _save(results[name], output / name)
        announce(f"Saved {output / name}.json, .md and .png")
    return Reproduction(scale.name, output, results)


def _checked_names(studies: Iterable[str] | str | None) -> list[str]:
    listed = [studies] if isinstance(studies, str) else list(studies or STUDIES)
    names = list(dict.fromkeys(str(name).strip().lower() for name in listed))
    for name in names:
        if name not in STUDIES:
            raise TDesignError(f"There is no study {name!r}. Choose from {', '.join(STUDIES)}.")
    return names


def _check_tensorflow() -> None:
    try:
        import_module("qiskit_tdesign.classifiers.training.networks")
    except TDesignError as error:
        raise TDesignError(
            "Every study trains networks, which takes Keras and TensorFlow. Run "
            'pip install ".[train]" in a clone.'
        ) from error


def _save(result: StudyResult, stem: Path) -> None:
    write_text(stem.with_suffix(".json"), json.dumps(result.to_dict()) + "\n")
    write_text(stem.with_suffix(".md"), f"{result}\n")
    with atomic_write(stem.with_suffix(".png")) as file:
        draw(result.panels).savefig(file, format="png", dpi=_FIGURE_DPI)
