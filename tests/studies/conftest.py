from dataclasses import replace

import pytest

from qiskit_tdesign.studies.scales import OtocSizes, Scale, Scan, Setting

SMALL = Setting(3, 1000, 500, 200, 200, 8, 2e-2, 20, moments=(3, 4, 6, 8, 10))

TINY = Scale(
    name="tiny",
    small=SMALL,
    large=Setting(4, 400, 200, 60, 40, 8, 2e-2, 3, relabellings=1),
    narrow=replace(SMALL, qubits=2, circuits=200, vectors=40, test_vectors=20, moments=(4, 10)),
    unprepared=Setting(4, 1000, 1000, 60, 40, 8, 2e-2, 10, moments=(4,), prep=None),
    fewer_circuits=(replace(SMALL, circuits=50, vectors=40, test_vectors=20, moments=(4, 8)),),
    small_lrc=Scan((2, 4, 6, 8, 16), 20),
    large_lrc=Scan((2, 8, 16), 5),
    unprepared_lrc=Scan((1, 4, 8), 5),
    rdc=Scan((2, 5), 10),
    noisy={5e-3: Scan((2, 4, 5, 6, 8, 16), 10)},
    pca_depths=(2, 16),
    monitored=Scan((8, 16), 10),
    monitored_rates=(0.2,),
    deep_rates=(1e-4, 0.2),
    deep_vectors=(5, 5, 5),
    compared_samples=(20, 5),
    compared_noisy={5e-3: Scan((4, 5, 6), 5)},
    otoc=OtocSizes(4, (10,), 100, 200, 30, 2, Scan((1, 4, 16), 5)),
)


@pytest.fixture(scope="session")
def tiny():
    return TINY
