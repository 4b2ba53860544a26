"""A report in words: the answer first, on one screen."""

import math
import textwrap

from qiskit_tdesign.checks import MAX_SHOTS
from qiskit_tdesign.data.provenance import LEANING
from qiskit_tdesign.results.report.advice import advise
from qiskit_tdesign.results.report.value import ReportValue, View
from qiskit_tdesign.statistics.diagnosis.findings import Blame, Cause, Doubt, Verdict
from qiskit_tdesign.statistics.estimate import Estimate
from qiskit_tdesign.statistics.law.haar import MAX_ORDER
from qiskit_tdesign.statistics.law.resolution import shots_to_collide
from qiskit_tdesign.terminal import printable

_WIDTH = 80
_LABEL_WIDTH = 16
# Under this accuracy, P_RC cannot speak against a 3-design.
_TELLING_ACCURACY = 0.95

PARTIAL_NOTE = "Partial result: some of the run's circuits are missing."
CAUSE_WORDS = {
    Cause.TOO_SHALLOW: "the circuits do not scramble enough",
    Cause.REAL_VALUED: "the states look real-valued",
    Cause.CONSERVED_CHARGE: "the circuits conserve the number of 1s",
    Cause.PARITY_SYMMETRY: "the circuits conserve a parity",
    Cause.DECOHERED: "the output is flatter than Haar's",
    Cause.BIASED: "some outcomes are favoured across circuits",
    Cause.CLIFFORD_LIKE: "the output is as lumpy as a Clifford's",
    Cause.NO_VARIATION: "the circuits all give much the same output",
    Cause.WRONG_CIRCUIT: "the output is not that of the circuits sent",
    Cause.SHARED_SEED: "all circuits' shots were drawn from one random stream, as by a shared seed",
}
_DOUBT_WORDS = {
    Doubt.FEW_CIRCUITS: "no departure found, but the data are too thin to show one",
    Doubt.LITTLE_SIGNAL: "too little signal is left to judge by",
    Doubt.MIXED_STATE: "the output is an average of a few states, as if qubits went unmeasured",
    Doubt.DRIFT: "the output is lumpy, but a fidelity that varies this much could cause that",
    Doubt.UNEXPLAINED_OUTPUT: "the output has structure that may be the noise's own",
    Doubt.SHARED_SEED: CAUSE_WORDS[Cause.SHARED_SEED],
}
_BLAME_WORDS = {
    Blame.CIRCUITS: "the circuits, which fail without noise too",
    Blame.DEVICE: "the device; without noise the circuits show no departure",
    Blame.BOTH: "both: the circuits fail without noise, and the device adds noise",
}


def headline(report: ReportValue) -> str:
    """Return the answer in one sentence."""
    title, rest = title_and_rest(report)
    return f"{title}{' ' if rest.startswith('through') else ': '}{rest}"


def title_and_rest(report: ReportValue) -> tuple[str, str]:
    """Return the answer in a few words, and the rest of its sentence."""
    view = report.leading
    noisy = view.up_to_noise and report.noisy
    at = f", at fidelity {max(0.0, report.fidelity.value):.2f}" if noisy and report.fidelity else ""
    if view.verdict is Verdict.HAAR_LIKE and report.order_without_noise < MAX_ORDER:
        fails = f"the circuits' own states fail order {report.order_without_noise + 1}"
        return "Haar-like in the measured basis only", f"{fails}{at}."
    seen = report.counts.observed
    if view.verdict is Verdict.HAAR_LIKE and seen and seen.summaries is None and report.linear_xeb:
        return "Haar-like up to noise", f"the outcomes seen follow the Porter-Thomas law{at}."
    if view.verdict is Verdict.HAAR_LIKE and view.up_to_noise:
        return "Haar-like up to noise", f"through order {MAX_ORDER}{at}."
    if view.verdict is Verdict.HAAR_LIKE:
        though = ", though the output is not quite that of the circuits sent" * bool(report.causes)
        found = f"no departure found up to order {MAX_ORDER}"
        return "Haar-like", f"{found}, at a resolution of {100 * report.tolerance:g}%{though}."
    if view.verdict is Verdict.WRONG_CIRCUIT:
        return "Wrong circuit", f"{CAUSE_WORDS[Cause.WRONG_CIRCUIT]}{at}."
    if view.verdict is Verdict.INCONCLUSIVE:
        doubt = report.doubt if view.up_to_noise or Cause.SHARED_SEED in report.causes else None
        words = _DOUBT_WORDS[doubt or Doubt.FEW_CIRCUITS]
        return "Inconclusive" + " up to noise" * noisy, f"{words}{at}."
    own = [each for each in report.causes if each not in (Cause.DECOHERED, Cause.BIASED)]
    reasons = "; ".join(CAUSE_WORDS[cause] for cause in (own if noisy else report.causes))
    reasons = reasons or "the counts depart from the Haar law, in a way that names no cause"
    if noisy:
        order = f", leaving order {view.order}" * (view.order < MAX_ORDER)
        return "Not Haar, even up to noise", f"{reasons}{order}{at}."
    return "Not Haar", reasons + ", as their exact output shows" * view.up_to_noise + "."


def caveats(report: ReportValue) -> list[str]:
    """Return what a reader must know before quoting the verdict."""
    notes = [PARTIAL_NOTE] if report.partial else []
    if dropped := report.provenance.dropped_circuits:
        thin = f"{len(dropped):,} of the circuits too few shots to use"
        notes.append(f"Post-selection left {thin}, {LEANING}")
    notes.extend(map(printable, report.provenance.notes))
    if merged := report.provenance.merged_reruns:
        notes.append(f"{merged:,} rows were reruns, and count as more shots of their circuits.")
    passing = (Verdict.HAAR_LIKE, Verdict.INCONCLUSIVE)
    if report.leading.verdict in passing and report.doubt in (None, Doubt.FEW_CIRCUITS):
        if not _rules_out_rc(report.leading) and not (
            report.ideal and _rules_out_rc(report.ideal.leading)
        ):
            notes.append("A 3-design is not ruled out at this budget.")
        tried = (
            "One input state and one basis" if report.state_design_order is None else "These tests"
        )
        notes.append(f"{tried} can refute a design, but never prove one.")
    return notes


def _rules_out_rc(view: View) -> bool:
    return view.p_rc_accuracy >= _TELLING_ACCURACY and view.p_rc <= 0.5


def summary_rows(report: ReportValue) -> list[tuple[str, str]]:
    """Return the labelled lines under the headline, leaving out those with nothing to say."""
    backend, view = report.metadata.get("backend"), report.leading
    fidelities = {"cross-entropy": report.xeb_fidelity, "purity": report.purity_fidelity}
    manner = " up to noise" * view.up_to_noise
    level = f"p {p_value(view.p_value, '= ')}, alpha {report.alpha:g}"
    rows = {
        "Data": report.counts.describe_budget() + (f" on {printable(backend)}" if backend else ""),
        "Read as": _how_read(report),
        "Verdict": f"{view.verdict}{manner} ({level})",
        "Design order": _design_order(view, report.tolerance),
        "Departure": _departure(report),
        "Without noise": _without_noise(report),
        "P_RC": f"{view.p_rc:.3f} ± {view.p_rc_std:.3f} ({accuracy(view)})",
        "Fidelity": ", ".join(
            f"{name} {interval(each)}" for name, each in fidelities.items() if each
        ),
        **_other_answer(report),
        "Causes": ", ".join(report.causes),
        "At fault": _blame(report),
        "Suspect qubits": ", ".join(map(str, report.suspect_qubits)),
        **(_wide_rows(report) if report.wide else {}),
        "Moments / Haar": ""
        if report.wide
        else ", ".join(_moment_ratio(report, t) for t in (2, 4)),
        "What to change": advise(report),
    }
    if view.verdict is Verdict.WRONG_CIRCUIT:  # Nothing is then known of the circuits sent.
        rows["Verdict"] = view.verdict
        del rows["Design order"], rows["Departure"], rows["P_RC"], rows["At fault"]
    elif report.doubt is Doubt.SHARED_SEED:  # These would show the stream, and not the circuits.
        del rows["Design order"], rows["Departure"], rows["P_RC"], rows["Moments / Haar"]
    return [(label, str(text)) for label, text in rows.items() if text]


def _departure(report: ReportValue) -> str:
    """Say how far off the lowest order is that fails or, if none does, how near order 2 is."""
    view = report.leading
    manner = " up to noise" * view.up_to_noise
    if report.wide:  # Such shares of 2^−n say less than the windows' own numbers.
        return ""
    for order in range(view.order + 1, MAX_ORDER + 1):
        if (found := report.departure(order, up_to_noise=view.up_to_noise)).low > 0:
            qubits = f"qubit{'s' * (len(found.qubits) > 1)} {', '.join(map(str, found.qubits))}"
            epsilon = 0 if view.up_to_noise else report.epsilon(order)
            bound = f"; ε is at least {epsilon:,.2f}" if epsilon >= 0.01 else ""
            return f"order {order} is off by {shares(found)}{manner}, most on {qubits}{bound}"
    order = view.order + 1 if view.order < MAX_ORDER else 2
    most = math.ceil(100 * report.departure(order, up_to_noise=view.up_to_noise).high)
    if view.order < MAX_ORDER:
        return f"order {order} is off over many subsets, on none by more than {most:,}%{manner}"
    return f"no moment of order 2 is off by more than {most:,}%{manner}"


def _wide_rows(report: ReportValue) -> dict[str, str]:
    """Say what each kind of evidence resolves."""
    found, views, windows = report.anticoncentration, report.per_qubit, ""
    if found.high - found.low < 1:
        collisions = f"2^n Σp² is {interval(found)}; uniform noise gives 1, and Haar 2"
    elif found.low > 2:
        collisions = f"2^n Σp² is at least {found.low:.3g}, where Haar gives 2"
    else:
        collisions = "too few to tell Haar from uniform noise"
    if found.low <= 2 and found.high - found.value > report.tolerance * max(found.value, 2):
        levels = {"alpha": report.alpha, "tolerance": report.tolerance}
        shots = shots_to_collide(report.num_qubits, report.num_circuits, **levels)
        more = f"; {_large(shots)} shots a circuit would resolve {report.tolerance:.0%}"
        collisions += more * bool(shots > report.counts.shots.max())
    if spreads := {view.qubit: view.spread for view in views if view.spread}:
        bias = min(1, max(max(view.bias.high, -view.bias.low) for view in views))
        most = max(spreads, key=lambda qubit: spreads[qubit].low)
        bound = min(1, max(each.high for each in spreads.values()))
        windows = f"no qubit's bias is above {bias:.2g}, nor its E z² above {bound:.2g}"
        if Cause.TOO_SHALLOW in report.causes and spreads[most].low > 0:
            windows = f"E z² is greatest on qubit {most}, at {spreads[most].value:.2g}"
    xeb = report.linear_xeb
    return {"Linear XEB": interval(xeb) if xeb else "", "Collisions": collisions, "Qubits": windows}


def _large(number: float) -> str:
    return f"{float(f'{number:.2g}'):,.0f}" if number < 1e7 else f"{number:.1e}"


def shares(estimate: Estimate) -> str:
    """Return an estimate and its interval in per cent, rounded outwards."""
    if estimate.high == math.inf:
        return f"at least {_large(100 * estimate.low)}%"
    low, high = math.floor(100 * estimate.low), math.ceil(100 * estimate.high)
    return f"{estimate.value:,.0%} ({low:,} to {high:,}%)"


def _without_noise(report: ReportValue) -> str:
    orders = {
        "as states in all bases": report.state_design_order,
        "on the other inputs tried": report.unitary_design_order,
    }
    return ", ".join(f"order {order} {how}" for how, order in orders.items() if order is not None)


def _how_read(report: ReportValue) -> str:
    how, source = (report.metadata.get(name) for name in ("read_as", "source"))
    names = f"{', '.join(map(str, source))}: " if isinstance(source, list) else ""
    return printable(f"{names}{how}") if how else ""


def _other_answer(report: ReportValue) -> dict[str, str]:
    if report.leading.up_to_noise:
        numbers = f"p {p_value(report.p_value, '= ')}, order {report.design_order}"
        return {"Noise included": f"{report.verdict} ({numbers}, P_RC {report.p_rc:.3f})"}
    differs = report.verdict_up_to_noise is not report.verdict
    return {"Up to noise": report.verdict_up_to_noise if differs else ""}


def accuracy(view: View) -> str:
    """Return how far P_RC can be trusted."""
    return f"accuracy at this budget{' and fidelity' * view.up_to_noise}: {view.p_rc_accuracy:.2f}"


def order_in_words(view: View, tolerance: float) -> tuple[str, str]:
    """Return the design order as far as it is established, and what else there is to say."""
    order, resolved = view.order, view.resolved_order
    off = f"order {order + 1} is off" if order < MAX_ORDER else "no order was found off"
    if order == MAX_ORDER and view.verdict is Verdict.NOT_HAAR:
        return "3 or 4" if resolved >= 3 else "unknown", "a departure shows, but at no one order"
    if order <= resolved:
        return str(order), "where testing stops" if order == MAX_ORDER else off
    which = f"order {order}" if resolved + 1 == order else f"orders {resolved + 1} to {order}"
    thin = f"{off}, but these data could miss an error of {100 * tolerance:g}% at {which}"
    if view.verdict is Verdict.NOT_HAAR and 0 < (view.circuits_to_resolve or 0) <= MAX_SHOTS:
        thin += f"; {view.circuits_to_resolve:,} circuits would not"
    return f"{resolved} to {order}" if order < MAX_ORDER or resolved else "unknown", thin


def summarise(report: ReportValue) -> str:
    """Return the whole summary, wrapped for a terminal."""
    return lay_out(headline(report), summary_rows(report), caveats(report))


def lay_out(answer: str, rows: list[tuple[str, str]], notes: list[str]) -> str:
    """Wrap an answer, its labelled lines and its notes for a terminal."""
    indent = _LABEL_WIDTH + 2
    lines = [
        textwrap.fill(
            text, _WIDTH, initial_indent=f"  {label}".ljust(indent), subsequent_indent=" " * indent
        )
        for label, text in rows
    ]
    paragraphs = [
        textwrap.fill(answer, _WIDTH),
        "\n".join(lines),
        textwrap.fill(" ".join(notes), _WIDTH),
    ]
    return "\n\n".join(filter(None, paragraphs))


def interval(estimate: Estimate) -> str:
    """Return an estimate as its value and half-width."""
    half_width = max(estimate.high - estimate.value, estimate.value - estimate.low)
    form = ".3f" if abs(estimate.value) + half_width < 1e6 else ".3g"
    return f"{estimate.value:{form}} ± {half_width:{form}}"


def p_value(value: float, equals: str = "") -> str:
    """Return the p-value after `equals`, or a bound where the tails are not accurate enough."""
    return "< 1e-12" if value < 1e-12 else f"{equals}{value:.2g}"


def _blame(report: ReportValue) -> str:
    if (
        report.blame is Blame.DEVICE
        and report.ideal
        and report.ideal.verdict is Verdict.INCONCLUSIVE
    ):
        return "the device; the circuits are too few to be cleared"
    return _BLAME_WORDS[report.blame] if report.blame else ""


def _moment_ratio(report: ReportValue, order: int) -> str:
    moment = report.moment(order)
    ratios = (each / moment.haar for each in (moment.estimate, moment.low, moment.high))
    return f"order {order}: {interval(Estimate(*ratios))}"


def _design_order(view: View, tolerance: float) -> str:
    order, note = order_in_words(view, tolerance)
    return f"{order}{' up to noise' * view.up_to_noise} ({note})"
