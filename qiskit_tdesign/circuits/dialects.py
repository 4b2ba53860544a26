"""Other vendors' OpenQASM, in gates that Qiskit's parsers know. Lines keep their numbers."""

import re

from qiskit_tdesign.errors import TDesignError

_HQSLIB = re.compile(r'include\s+"hqslib1(_dev)?\.inc"\s*;')
# Standard OpenQASM 2 has no capitals in its gates' names.
_HQSLIB_NAMES = {
    "U1q": "hqs_u1q",
    "Rz": "rz",
    "RZZ": "rzz",
    "ZZ": "hqs_zz",
    "Rxxyyzz": "hqs_xxyyzz",
    "cs": "hqs_cs",
    "csdg": "hqs_csdg",
}
_HQSLIB_GATES = (
    'include "qelib1.inc";',
    "gate hqs_u1q(t, f) a { u3(t, f - pi / 2, pi / 2 - f) a; }",
    "gate hqs_zz a, b { rzz(pi / 2) a, b; }",
    "gate hqs_xxyyzz(t, f, l) a, b { rxx(t) a, b; sx a; sx b; rzz(f) a, b; sxdg a; sxdg b;"
    " rzz(l) a, b; }",
    "gate hqs_cs a, b { cu1(pi / 2) a, b; }",
    "gate hqs_csdg a, b { cu1(-pi / 2) a, b; }",
)
# Each may use those above it.
_BRAKET_GATES = {
    "i": "a { id a; }",
    "si": "a { sdg a; }",
    "ti": "a { tdg a; }",
    "v": "a { sx a; }",
    "vi": "a { x a; sx a; }",
    "phaseshift": "(w) a { p(w) a; }",
    "prx": "(w, f) a { rz(-f) a; rx(w) a; rz(f) a; }",
    "gpi": "(f) a { rz(-f) a; x a; rz(f) a; }",
    "gpi2": "(f) a { prx(pi / 2, f) a; }",
    "cnot": "a, b { cx a, b; }",
    "ccnot": "a, b, c { ccx a, b, c; }",
    "cv": "a, b { h b; cp(pi / 2) a, b; h b; }",
    "cphaseshift": "(w) a, b { cp(w) a, b; }",
    "cphaseshift00": "(w) a, b { x a; x b; cp(w) a, b; x a; x b; }",
    "cphaseshift01": "(w) a, b { x a; cp(w) a, b; x a; }",
    "cphaseshift10": "(w) a, b { x b; cp(w) a, b; x b; }",
    "pswap": "(w) a, b { cx a, b; p(w) b; cx b, a; cx a, b; }",
    "zz": "(w) a, b { cx a, b; rz(w) b; cx a, b; }",
    "xx": "(w) a, b { h a; h b; zz(w) a, b; h a; h b; }",
    "yy": "(w) a, b { sdg a; sdg b; xx(w) a, b; s a; s b; }",
    "xy": "(w) a, b { xx(-w / 2) a, b; yy(-w / 2) a, b; }",
    "iswap": "a, b { s a; s b; h a; cx a, b; cx b, a; h b; }",
    "ecr": "a, b { gphase(-pi / 4); s a; sx b; cx a, b; x a; }",
    "ms": "(f, g, w) a, b { rz(-f) a; rz(-g) b; xx(w) a, b; rz(f) a; rz(g) b; }",
}
_STATEMENT = re.compile(r"(?:^|[;{}@])\s*(?:gate\s+(\w+)|(\w+))", re.M)
_PRAGMA = re.compile(r"^[ \t]*#?pragma\s+braket\s+(\w+).*", re.M)


def from_hqslib(text: str) -> str:
    """Return OpenQASM 2 without Quantinuum's library."""
    if not _HQSLIB.search(text):
        return text
    calls = re.compile(rf"((?:^|[;{{)])\s*)({'|'.join(_HQSLIB_NAMES)})\b(?!\s*\[)", re.M)
    text = calls.sub(lambda call: call[1] + _HQSLIB_NAMES[call[2]], text)
    return _HQSLIB.sub(" ".join(_HQSLIB_GATES), re.sub(r'include\s+"qelib1\.inc"\s*;', "", text))


def with_sorted_parameters(text: str) -> str:
    """Return OpenQASM 3 whose gates' parameters sort as they stand.

    Qiskit's importer binds them in the order of their names, so it would swap theta and phi.
    """

    def renamed(gate: re.Match[str]) -> str:
        names = {name: f"_{at:03}_{name}" for at, name in enumerate(re.findall(r"\w+", gate[2]))}
        return gate[1] + re.sub(r"\w+", lambda word: names.get(word[0], word[0]), gate[2] + gate[3])

    return re.sub(r"(\bgate\s+\w+\s*)(\([^(){}]*\))([^{}]*\{[^{}]*\})", renamed, text)


def from_braket(text: str) -> str:
    """Return OpenQASM 3 with the definitions of the gates that Braket takes for granted."""
    if unknown := set(_PRAGMA.findall(text)) - {"verbatim", "result"}:
        raise TDesignError(f"Braket's {min(unknown)} pragma is not read. Compile it to gates.")
    text = _PRAGMA.sub("", text)
    if re.search(r'^[^/\n]*include\s+"stdgates', text, re.M):
        return text
    defined, used = map(set, zip(("", ""), *_STATEMENT.findall(text), strict=True))
    if defined & {"cx", "h", "rx", "rz", "sx", "x"}:  # It brings its own gates.
        return text
    definitions = []
    for name, body in reversed(_BRAKET_GATES.items()):
        if name in used - defined:
            definitions.append(f"gate {name} {body}")
            used.update(each for _, each in _STATEMENT.findall(body))
    start = version.end() if (version := re.search(r"OPENQASM[^;]*;", text)) else 0
    return " ".join([text[:start], 'include "stdgates.inc";', *definitions[::-1], text[start:]])
