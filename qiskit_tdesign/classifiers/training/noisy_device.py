"""The random noise under which the networks up to noise are trained."""

from dataclasses import dataclass

import numpy as np

from qiskit_tdesign.arrays import Floats
from qiskit_tdesign.checks import MIN_SHOTS
from qiskit_tdesign.data.counts import Counts
from qiskit_tdesign.ensembles.descriptions import Ensemble
from qiskit_tdesign.simulation.simulate import simulate
from qiskit_tdesign.statistics.walsh import tensor_factors, transform

_FIDELITIES = (0.25, 1.0)
_MOST_READOUT_ERROR = 0.06
# Each of the two kinds of noise that are not white comes in this share of the devices.
_SHARE_NOT_WHITE = 0.2


@dataclass(frozen=True)
class NoisyDevice:
    """White noise and readout errors, and perhaps some noise that is not white.

    Attributes:
        fidelity: The mean weight of the noiseless output.
        drift: How far that moves either way during the run.
        stray: The weight of another random state, as errors' own output.
        misread: Each qubit's rates of 0 read as 1 and of 1 read as 0.
    """

    fidelity: float
    drift: float
    stray: float
    misread: Floats

    @classmethod
    def draw(cls, num_qubits: int, rng: np.random.Generator) -> "NoisyDevice":
        """Return a random device."""
        fidelity = rng.uniform(*_FIDELITIES)
        room = min(fidelity, 1 - fidelity) / 3
        drift, stray = room * rng.random(2) * (rng.random(2) < _SHARE_NOT_WHITE)
        misread = rng.random((num_qubits, 2)) * rng.uniform(0, _MOST_READOUT_ERROR)
        return cls(fidelity, drift, stray, misread)

    def run(
        self, ensemble: Ensemble, circuits: int, shots: int, rng: np.random.Generator
    ) -> Counts:
        """Return noisy counts, with the shots raised to make up for the lost fidelity."""
        ideal = simulate(ensemble, circuits, MIN_SHOTS, seed=rng, ideal=True, threads=1).ideal
        outcomes = 2**ensemble.n
        fidelity = self.fidelity + self.drift * rng.uniform(-1, 1, (circuits, 1))
        chances = fidelity * np.asarray(ideal) + (1 - fidelity - self.stray) / outcomes
        if self.stray:
            chances += self.stray * rng.dirichlet(np.ones(outcomes), circuits)
        confusion = np.array([[[1 - up, down], [up, 1 - down]] for up, down in self.misread])
        chances = transform(chances, tensor_factors(confusion))
        chances /= chances.sum(axis=1, keepdims=True)
        return Counts(rng.multinomial(round(shots / self.fidelity**2), chances))
