"""Train a classifier to tell shallow circuits from Haar, save it, and use it on a simulator."""

from qiskit_aer import AerSimulator

from qiskit_tdesign import LRC, Haar, train, verify_design

CIRCUITS, SHOTS = 200, 1000

classifier = train(
    LRC(4, depth=6),
    Haar(4),
    num_circuits=CIRCUITS,
    shots=SHOTS,
    num_vectors=300,
    algorithms=["lr", "svm"],  # Add "nn" if the train extra is installed.
    seed=1,
)
print(classifier, end="\n\n")
classifier.save("shallow.npz")

for depth in (6, 20):
    circuits = LRC(4, depth).sample(CIRCUITS, seed=2)
    report = verify_design(AerSimulator(), circuits, shots=SHOTS, classifier="shallow.npz", seed=2)
    print(f"Depth {depth}: probability of shallow {report.p_rc:.2f}, verdict {report.verdict}")
