"""Which of a circuit's measurements are its outcome."""

from qiskit import ClassicalRegister, QuantumCircuit
from qiskit.circuit import Clbit, Gate, Qubit

from qiskit_tdesign.arrays import Floats
from qiskit_tdesign.checks import MAX_QUBITS, check_width
from qiskit_tdesign.circuits.blocks import CHANNELS, RESETS, WAITS, Block, empty_like, no_values
from qiskit_tdesign.ensembles.brickwork import RECORD_REGISTER
from qiskit_tdesign.errors import TDesignError, located
from qiskit_tdesign.readers.registers import Reading

_PRIMITIVES = {*CHANNELS, *RESETS, *WAITS}


def is_measurement(name: str) -> bool:
    """Whether an operation is a measurement, IBM's `measure_2` and the like included."""
    return name == "measure" or (name.startswith("measure_") and name[8:].isdigit())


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
    positions, final = _final_measurements(opened)
    body = opened.copy()
    for position in positions:
        del body.data[position]
    body = _tidied(body)

    bits = opened.clbits if register is None else _chosen_bits(opened, register)
    measured = [opened.find_bit(final[bit]).index for bit in bits if bit in final]
    if not measured and body.num_clbits:
        raise TDesignError(
            f"Circuit {circuit.name!r} has mid-circuit measurements but no final ones. "
            "End it with measure_all()."
        )
    virtual = _own_qubits(circuit)
    # measure_all() after transpiling measures the whole chip.
    if not measured or (register is None and len(measured) == circuit.num_qubits > len(virtual)):
        measured = list(virtual)
    if len(measured) > MAX_QUBITS:
        raise TDesignError(
            f"Too many qubits: circuit {circuit.name!r} measures {len(measured)}, and the analysis "
            f"takes {MAX_QUBITS}. Measure only those of interest, before transpiling."
        )
    check_width(len(measured))
    table = no_values() if values is None else values
    return Block(circuit, tuple(measured), table, circuit.layout is not None).with_body(body)


def _own_qubits(circuit: QuantumCircuit) -> list[int]:
    """Return where each qubit that the circuit had before any transpiling ends up."""
    layout = circuit.layout
    if layout is None:
        return list(range(circuit.num_qubits))
    if layout._input_qubit_count is None:  # Read from QASM, which keeps only physical numbers.
        return list(Block(circuit, (), no_values()).active)
    return list(layout.final_index_layout())


def _opened(circuit: QuantumCircuit) -> QuantumCircuit:
    """Inline sub-circuits, which may hide measurements, resets or noise."""
    while True:
        composite = {
            each.name
            for each in circuit.data
            if not each.is_standard_gate()
            and not each.is_control_flow()
            and each.name not in _PRIMITIVES
            and not isinstance(each.operation, Gate)
            and getattr(each.operation, "definition", None) is not None
        }
        if not composite:
            return circuit
        inlined = circuit.copy_empty_like()
        for each in circuit.data:
            if each.name in composite:
                inlined.compose(each.operation.definition, each.qubits, each.clbits, inplace=True)
            else:
                inlined._append(each)
        circuit = inlined


def _final_measurements(circuit: QuantumCircuit) -> tuple[list[int], dict[Clbit, Qubit]]:
    """Return the positions to cut, last first, and the qubit that each final clbit reads."""
    record = {bit for each in circuit.cregs if each.name == RECORD_REGISTER for bit in each}
    positions: list[int] = []
    final: dict[Clbit, Qubit] = {}
    busy: set[Qubit | Clbit] = set()
    remaining = sum(
        count
        for name, count in circuit.count_ops().items()
        if is_measurement(name) or name.startswith("save_")
    )
    for position in reversed(range(len(circuit.data))):
        if not remaining:
            break
        each = circuit.data[position]
        if each.name.startswith("save_"):
            remaining -= 1
            positions.append(position)
        elif is_measurement(each.name):
            remaining -= 1
            qubit, clbit = each.qubits[0], each.clbits[0]
            again = qubit in final.values()
            if busy & {qubit, clbit} or (again and clbit in record):
                busy |= {qubit, clbit}
                continue
            # A measurement that is merely repeated, as by a second measure_all(), adds nothing.
            positions.append(position)
            if not again:
                final.setdefault(clbit, qubit)
        elif each.name not in WAITS:
            busy.update(each.qubits, each.clbits)
    return positions, final


def _tidied(body: QuantumCircuit) -> QuantumCircuit:
    """Keep only the classical bits that the body uses, each in a register that samplers return."""
    names = body.count_ops()
    used: set[Clbit] = set()
    if body.has_control_flow_op() or any(map(is_measurement, names)):
        used = {bit for each in body.data for bit in each.clbits}
    registers = [register for register in body.cregs if used.intersection(register)]
    loose = [bit for bit in body.clbits if bit in used and not body.find_bit(bit).registers]
    if loose:
        registers.append(ClassicalRegister(name="loose_bits", bits=loose))
    tidy = empty_like(body, body.qubits, registers)
    for each in body.data:
        tidy._append(each)
    return tidy


def _chosen_bits(circuit: QuantumCircuit, register: str | int) -> list[Clbit]:
    registers = {each.name: each for each in circuit.cregs}
    with located(f"Circuit {circuit.name!r}"):
        chosen = Reading(register=register).select({k: len(v) for k, v in registers.items()})
    return [registers[name][bit] for name, bits in chosen.outcome for bit in bits]
