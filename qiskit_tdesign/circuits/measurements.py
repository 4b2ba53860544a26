"""Which of a circuit's measurements are its outcome."""

from collections import defaultdict

from qiskit import ClassicalRegister, QuantumCircuit
from qiskit.circuit import CircuitInstruction, Clbit, Gate, Measure, Qubit, Reset

from qiskit_tdesign.arrays import Floats
from qiskit_tdesign.checks import check_width
from qiskit_tdesign.circuits.blocks import (
    CHANNELS,
    RESETS,
    WAITS,
    Block,
    empty_like,
    instructions,
    kind_of,
    names_in,
    no_values,
    rewrite,
)
from qiskit_tdesign.circuits.names import misleads
from qiskit_tdesign.ensembles.brickwork import RECORD_REGISTER
from qiskit_tdesign.errors import TDesignError, located
from qiskit_tdesign.readers.registers import Reading

_PRIMITIVES = {"measure", *CHANNELS, *RESETS, *WAITS}


def split_circuit(
    circuit: QuantumCircuit, values: Floats | None = None, *, register: str | int | None = None
) -> Block:
    """Part a circuit from its final measurements. One without any is measured in full.

    Args:
        circuit: The circuit, which is left as it is.
        values: Its parameters' values, one row for each circuit that it stands for.
        register: The bits to take, as for `load_counts`, in place of all finally measured ones.
    """
    opened = _opened(circuit)
    if opened.num_vars or "store" in names_in(opened):
        opened = _without_stores(opened)
    cuts, final = _outcome(opened)
    body = _tidied(opened, [each for at, each in enumerate(opened.data) if at not in cuts])

    bits = opened.clbits if register is None else _chosen_bits(opened, register)
    measured = [opened.find_bit(final[bit]).index for bit in bits if bit in final]
    if not measured and body.num_clbits:
        raise _unfinished(circuit)
    virtual = _own_qubits(circuit)
    # measure_all() after transpiling measures the whole chip.
    if not measured or (register is None and len(measured) == circuit.num_qubits > len(virtual)):
        measured = list(virtual)
    check_width(len(measured))
    table = no_values() if values is None else values
    boxes = (each for each in instructions(circuit) if each.name == "box")
    annotated = circuit.has_control_flow_op() and any(box.operation.annotations for box in boxes)
    block = Block(circuit, tuple(measured), table, circuit.layout is not None, annotated=annotated)
    return block.with_body(body)


def _own_qubits(circuit: QuantumCircuit) -> list[int]:
    """Return where each qubit that the circuit had before any transpiling ends up."""
    layout = circuit.layout
    if layout is None:
        return list(range(circuit.num_qubits))
    if layout._input_qubit_count is None:  # Read from QASM, which keeps only physical numbers.
        return list(Block(circuit, (), no_values()).active)
    return list(layout.final_index_layout())


def _opened(circuit: QuantumCircuit) -> QuantumCircuit:
    """Inline boxes and sub-circuits, which may hide measurements, resets or noise."""
    if all(each.is_standard_gate() or _is_whole(each) for each in circuit.data):
        return circuit
    return rewrite(circuit, _contents)


def _is_whole(each: CircuitInstruction) -> bool:
    operation = each.operation
    return not misleads(operation) if isinstance(operation, Gate) else each.name in _PRIMITIVES


def _contents(each: CircuitInstruction) -> list[CircuitInstruction]:
    if each.is_standard_gate() or _is_whole(each):
        return [each]
    if kind_of(each.name) == "measure_reset":
        return [each.replace(operation=Measure()), CircuitInstruction(Reset(), each.qubits)]
    inner = getattr(each.operation, "body" if each.name == "box" else "definition", None)
    if inner is None:
        return [each]
    bits = dict(zip(inner.qubits + inner.clbits, each.qubits + each.clbits, strict=True))
    return [
        part.replace(qubits=[bits[q] for q in part.qubits], clbits=[bits[c] for c in part.clbits])
        for part in _opened(inner).data
    ]


def _without_stores(circuit: QuantumCircuit) -> QuantumCircuit:
    """Leave out classical variables that steer nothing. Aer crashes on any, so refuse the rest."""
    stores = [each.operation for each in circuit.data if each.name == "store"]
    if circuit.has_control_flow_op() or not all(getattr(s.lvalue, "standalone", 0) for s in stores):
        raise TDesignError(
            f"Circuit {circuit.name!r} computes with classical variables (add_var or store), which "
            "cannot be simulated. Put its conditions on the measured bits themselves."
        )
    return rewrite(circuit, lambda each: [] if each.name == "store" else [each])


def _outcome(circuit: QuantumCircuit) -> tuple[set[int], dict[Clbit, Qubit]]:
    """Return the positions to cut, and the qubit that each clbit of the outcome reads."""
    record = {bit for each in circuit.cregs if each.name == RECORD_REGISTER for bit in each}
    cuts, final, followed = _final_measurements(circuit, record)
    if not followed or followed == final.keys():
        return cuts, final
    # An ancilla's last round of measuring and resetting belongs with the rounds before it.
    earlier = {bit for at, each in enumerate(circuit.data) if at not in cuts for bit in each.clbits}
    for bits in map(set, circuit.cregs):
        if bits & earlier and bits & final.keys() <= followed:
            record |= bits
    return _final_measurements(circuit, record)[:2]


def _final_measurements(
    circuit: QuantumCircuit, record: set[Clbit]
) -> tuple[set[int], dict[Clbit, Qubit], set[Clbit]]:
    """Do as `_outcome`, and also return the clbits whose measurement something follows.

    A measurement is final if nothing that follows it on its qubit or its bit leads to another.
    One into the `record` is final only if nothing follows it at all.
    """
    counted = circuit.count_ops().items()
    remaining = sum(n for name, n in counted if kind_of(name) == "measure" or name[:5] == "save_")
    cuts: list[int] = []
    final: dict[Clbit, Qubit] = {}
    needed: set[Qubit | Clbit] = set()
    # What leads to no measurement, such as a closing reset, by each bit that it touches.
    sequels: dict[Qubit | Clbit, list[int]] = defaultdict(list)
    for position in reversed(range(len(circuit.data))):
        if not remaining:
            break
        each = circuit.data[position]
        bits = set() if each.name in WAITS else {*each.qubits, *each.clbits}
        if each.name.startswith("save_"):
            remaining -= 1
            cuts.append(position)
        elif kind_of(each.name) == "measure":
            remaining -= 1
            qubit, clbit = each.qubits[0], each.clbits[0]
            again, after = qubit in final.values(), sequels[qubit] + sequels[clbit]
            if needed & bits or (clbit in record and (again or after)):
                needed |= bits
                continue
            if any(isinstance(circuit.data[at].operation, Gate) for at in after):
                raise _unfinished(circuit, f" on qubit {circuit.find_bit(qubit).index}")
            # A measurement that is merely repeated, as by a second measure_all(), adds nothing.
            cuts += [position, *after]
            if not again:
                final.setdefault(clbit, qubit)
        elif bits & needed or not bits.isdisjoint(final.values()) or _measures(each):
            needed |= bits
        else:
            for bit in bits:
                sequels[bit].append(position)
    return set(cuts), final, {c for c, q in final.items() if sequels[c] or sequels[q]}


def _measures(each: CircuitInstruction) -> bool:
    inner = each.operation.blocks if each.is_control_flow() else ()
    return any("measure" in map(kind_of, names_in(block)) for block in inner)


def _unfinished(circuit: QuantumCircuit, where: str = "") -> TDesignError:
    return TDesignError(
        f"Circuit {circuit.name!r} has mid-circuit measurements but no final ones{where}. End it "
        "with measure_all(), or leave out the gates that follow a qubit's last measurement."
    )


def _tidied(circuit: QuantumCircuit, kept: list[CircuitInstruction]) -> QuantumCircuit:
    """Return the `kept` instructions with only the clbits that they use, each in a register."""
    used = {bit for each in kept for bit in each.clbits}
    registers = [register for register in circuit.cregs if used.intersection(register)]
    loose = [bit for bit in circuit.clbits if bit in used and not circuit.find_bit(bit).registers]
    if loose:
        registers.append(ClassicalRegister(name="loose_bits", bits=loose))
    tidy = empty_like(circuit, circuit.qubits, registers)
    for each in kept:
        tidy._append(each)
    return tidy


def _chosen_bits(circuit: QuantumCircuit, register: str | int) -> list[Clbit]:
    registers = {each.name: each for each in circuit.cregs}
    with located(f"Circuit {circuit.name!r}"):
        chosen = Reading(register=register).select(tuple((k, len(v)) for k, v in registers.items()))
    return [registers[name][bit] for name, bit in chosen.outcome]
