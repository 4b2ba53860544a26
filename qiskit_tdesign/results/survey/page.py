"""A survey as one self-contained HTML page."""

from qiskit_tdesign.results.page import Page, Panel, Table, render
from qiskit_tdesign.results.survey.figure import FIGURE_SIZE, plot_survey
from qiskit_tdesign.results.survey.text import conclude, describe_data, survey_notes, table_rows
from qiskit_tdesign.results.survey.value import SurveyValue

_CAPTION = (
    "Thick lines join the qubits of a patch. A suspect is clearly worse than the rest of its "
    "patch, in bias or in contrast."
)


def render_survey(survey: SurveyValue) -> str:
    """Return the page."""
    headings, *rows = table_rows(survey)
    chip_map = Panel(
        lambda figure: plot_survey(survey, figure.add_subplot()), _CAPTION, FIGURE_SIZE
    )
    return render(
        Page(
            verdict=None,
            title="Survey of the chip",
            lead=conclude(survey),
            data=describe_data(survey),
            notes=survey_notes(survey),
            panels=[chip_map],
            tables=[Table("The patches, the best first", headings, rows, open=True)],
            provenance=survey.metadata,
        )
    )
