"""What the names of files, keys and circuits say: their order, and which belong together."""

import re
from collections.abc import Collection, Iterable, Sequence

from qiskit_tdesign.errors import TDesignError
from qiskit_tdesign.readers.parts import Likely, Part, Search

# What Qiskit calls a circuit that was given no name.
AUTOMATIC_NAME = re.compile(r"circuit-\d+(-\d+)?")
# What a total or a comment has in place of a circuit's label.
NOT_A_CIRCUIT = re.compile(r"(grand )?totals?:?|sum|mean|average|#\s.*", re.I)
# Material beside the data, unless it surely holds counts.
_BESIDE = re.compile(
    r"(?<![a-z])(meta(data)?|config|settings|layout|mapping|calibration|param(eter)?s|seeds?|"
    r"angles|timings?|targets?|answers?|labels|heavy)(?![a-z])"
)
_NAMES_KEPT = 5
_DIGITS = re.compile("([0-9]{1,100})")
_NUMBER = re.compile(r"([0-9]{1,100}(?:\.[0-9]{1,100})?)")
_VERSION = re.compile(
    r"(?<![a-z])(?:(?P<exact>ideal|noiseless|exact|expected|theory)|(?P<mitigated>mitigated)|"
    r"(?P<simulated>sim|simulat(?:ed|ion|or)s?|emulator|aer|fake|statevector|h\d-\dl?e|"
    r"braket_(?:sv|dm)|sv1|dm1|tn1))(?![a-z])"
)

Labelled = list[tuple[str, list[Part]]]
Numbers = list[tuple[float, ...]]


def natural_order(name: object) -> list[str | int]:
    """Return a sort key that puts run2 before run10."""
    pieces: list[str | int] = [*_DIGITS.split(str(name).lower())]
    pieces[1::2] = map(int, pieces[1::2])
    return pieces


def abridged(names: list[str]) -> list[str]:
    """Return the first few names, and how many more there are."""
    rest = len(names) - _NAMES_KEPT
    return names if rest <= 1 else [*names[:_NAMES_KEPT], f"and {rest:,} more"]


def template(label: str) -> str:
    """Return a label without its numbers."""
    return _NUMBER.sub("#", label)


def numbers_in(labels: Sequence[str]) -> Numbers:
    """Return the numbers that tell labels apart, or nothing unless they differ in no other way."""
    pieces, each = _NUMBER.split("\0".join(labels)), len(_NUMBER.findall(labels[0]))
    if "#".join(pieces[::2]) != "\0".join([template(labels[0])] * len(labels)):
        return []
    numbers = list(map(float, pieces[1::2]))
    columns = (numbers[at::each] for at in range(each) if len(numbers) == each * len(labels))
    return list(zip(*(column for column in columns if min(column) < max(column)), strict=True))


def numeric_order(labels: Sequence[str], numbers: Numbers | None = None) -> Sequence[int]:
    """Return the labels' positions in the order of their numbers, if those count the circuits.

    Other numbers, such as seeds, say nothing of the order, unless sorting as text has set it.
    """
    numbers, positions = numbers or numbers_in(labels), range(len(labels))
    if numbers == sorted(numbers) or len(set(numbers)) < len(labels):
        return positions
    whole = all(each.is_integer() for number in numbers for each in number)
    dense = len(numbers[0]) == 1 and max(numbers)[0] - min(numbers)[0] < 1.25 * len(labels)
    if whole and ((dense and "seed" not in labels[0].lower()) or list(labels) == sorted(labels)):
        return sorted(positions, key=numbers.__getitem__)
    return positions


def wanted(labels: Iterable[str], search: Search) -> list[str]:
    """Return the labels that `only` asks for, or all of them if it names none."""
    labels, only = list(labels), search.reading.only
    if only is None:
        return labels
    word = only.removeprefix("not ").lower()
    named = {each for each in labels if each.lower() == word}
    if not (named := named or {each for each in labels if word in each.lower()}):
        return labels
    search.narrowed = True
    return [each for each in labels if (each in named) != only.startswith("not ")]


def choose(found: Labelled, place: str, search: Search) -> Labelled:
    """Return what to read of the things that stand side by side, and record what is passed over."""
    kept = found = [(label, parts) for label, parts in found if parts]
    if len(found) > 1 or search.reading.only:
        chosen = set(wanted((label for label, _ in found), search))
        kept = _data_among([each for each in found if each[0] in chosen])
        refuse_two_versions(chosen := {label for label, _ in kept}, place)
        search.passed_over += [label for label, _ in found if label not in chosen]
    return kept


def _data_among(found: Labelled) -> Labelled:
    """What is named like the data is data, so that no circuit of a series is lost."""
    kinds = [template(label) for label, _ in found]
    if len(set(kinds)) < 2:
        return found
    likely = [_likelihood(*each) for each in found]
    best = max(likely)
    data = {kind for kind, own in zip(kinds, likely, strict=True) if not own.gives_way_to(best)}
    return [each for each, kind in zip(found, kinds, strict=True) if kind in data]


def _likelihood(label: str, parts: list[Part]) -> Likely:
    own = max(part.likelihood() for part in parts)
    beside = own < Likely.SURE and _BESIDE.search(label.lower())
    expected = own < Likely.PLAUSIBLE and "exact" in _versions_in(label)
    return Likely.UNLIKELY if beside or expected or NOT_A_CIRCUIT.fullmatch(label) else own


def _versions_in(label: str) -> dict[str | None, str]:
    """Return the words that mark a label as exact, simulated or mitigated, by their kind."""
    words = re.sub("(?<=[a-z])(?=[A-Z])", " ", label).lower()
    return {each.lastgroup: each[0] for each in _VERSION.finditer(words)}


def name_circuits(found: Labelled) -> None:
    """Name circuits that stand alone under their labels, unless they have names of their own."""
    if len(found) > 1 and all(len(parts) == 1 and parts[0].size == 1 for _, parts in found):
        own = {parts[0].names[0] if parts[0].names else "" for _, parts in found}
        if len(own) == 1 or "" in own or any(map(AUTOMATIC_NAME.fullmatch, own)):
            for label, (part,) in found:
                part.names = [label]


def in_labels(found: Labelled, at: str, search: Search) -> list[Part]:
    """Return the circuits under some labels: chosen, named, and in their order."""
    kept = choose(found, at, search)
    name_circuits(kept)
    order = numeric_order([label for label, _ in kept]) if len(kept) > 1 else range(len(kept))
    return [part for position in order for part in kept[position][1]]


def refuse_two_versions(labels: Collection[str], place: str) -> None:
    """Refuse to pool data labelled as ideal, simulated or mitigated with data that are not."""
    if not _versions_in(" ".join({*re.findall("[A-Za-z][A-Za-z_0-9-]+", " ".join(labels))})):
        return
    kinds = {frozenset(_versions_in(label)): label for label in sorted(labels, reverse=True)}
    if len(kinds) > 1:
        one, other = (kinds[kind] for kind in sorted(kinds, key=len)[:: len(kinds) - 1])
        word = next(w for kind, w in _versions_in(other).items() if kind not in _versions_in(one))
        raise TDesignError(
            f"{place}: {one!r} and {other!r} look like two versions of the same circuits, which "
            f'must not be pooled. Take one with only="not {word}" or only="{word}" (--only).'
        )
