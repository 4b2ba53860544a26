"""The survey command."""

from qiskit_tdesign.checks import DEFAULT_MAX_QPU_SECONDS
from qiskit_tdesign.cli import options
from qiskit_tdesign.cli.output import check_outputs, show_run


def survey(
    backend: options.BackendName,
    ensemble: options.EnsembleName = "lrc",
    qubits: options.Qubits = 5,
    depth: options.Depth = None,
    iterations: options.Iterations = None,
    prep: options.Prep = None,
    diagonal: options.Diagonal = None,
    gate: options.Gate = None,
    edges: options.Edges = None,
    single: options.Single = None,
    circuits: options.NumCircuits = 500,
    shots: options.Shots = 1000,
    seed: options.Seed = None,
    device: options.Device = "cpu",
    symmetrize_readout: options.SymmetrizeReadout = False,
    idle_noise: options.IdleNoise = False,
    max_qpu_seconds: options.MaxQpuSeconds = DEFAULT_MAX_QPU_SECONDS,
    run_dir: options.RunDir = None,
    alpha: options.Alpha = 0.01,
    tolerance: options.Tolerance = 0.2,
    classifier: options.ClassifierName = "default",
    outputs: options.Outputs = None,
    as_json: options.Json = False,
) -> None:
    """Verify a whole chip in patches of --qubits, and rank them by fidelity.

    An LRC has four layers for each qubit unless --depth is given.

    \b
    Examples:
      qiskit-tdesign survey --backend fake_fez --circuits 30 -o chip.html
      qiskit-tdesign survey --backend ibm_fez --qubits 4 --depth 16 --symmetrize-readout
    """  # noqa: D301
    from qiskit_tdesign import surveys

    check_outputs(outputs, inputs=[run_dir])
    if ensemble == "lrc" and depth is None and qubits:
        depth = 4 * qubits
    described = options.make_ensemble(
        ensemble,
        qubits,
        depth=depth,
        iterations=iterations,
        prep=prep,
        diagonal=diagonal,
        gate=gate,
        edges=edges,
        single=single,
    )
    surveyed = surveys.survey(
        options.make_backend(backend),
        described,
        num_circuits=circuits,
        shots=shots,
        seed=seed,
        alpha=alpha,
        tolerance=tolerance,
        classifier=classifier,
        max_qpu_seconds=max_qpu_seconds,
        run_dir=run_dir,
        symmetrize_readout=symmetrize_readout,
        device=device,
        idle_noise=idle_noise,
    )
    show_run(surveyed, as_json=as_json, outputs=outputs)
