"""The four scikit-learn algorithms, at the paper's settings, turned into plain arrays."""

from collections.abc import Callable

import numpy as np
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LinearRegression
from sklearn.svm import SVC, LinearSVC

from qiskit_tdesign.arrays import Bools, Floats
from qiskit_tdesign.classifiers.models import Forest, KernelMachine, Linear, Model, rbf_kernel

_KERNEL_ROWS = 512


def _fit_regression(inputs: Floats, is_rc: Bools, seed: int) -> Linear:
    fitted = LinearRegression().fit(inputs.astype(float), is_rc)
    return Linear(fitted.coef_, np.array(fitted.intercept_ - 0.5))


def _fit_linear_machine(inputs: Floats, is_rc: Bools, seed: int) -> Linear:
    fitted = LinearSVC(dual=False).fit(inputs, is_rc)
    return Linear(fitted.coef_[0], np.array(fitted.intercept_[0]))


def _fit_kernel_machine(inputs: Floats, is_rc: Bools, seed: int) -> KernelMachine:
    # SVC's default kernel, but from matrix products: libsvm would take it one pair at a time.
    gamma = 1 / (inputs.shape[1] * float(inputs.var(dtype=float)) or 1)
    kernel = np.empty((len(inputs), len(inputs)))
    for start in range(0, len(inputs), _KERNEL_ROWS):
        rows = slice(start, start + _KERNEL_ROWS)
        kernel[rows] = rbf_kernel(inputs[rows], inputs, gamma)
    fitted = SVC(kernel="precomputed").fit(kernel, is_rc)
    return KernelMachine(
        support=inputs[fitted.support_],
        weights=fitted.dual_coef_[0].astype(np.float32),
        bias=np.array(fitted.intercept_[0]),
        gamma=np.array(gamma),
    )


def _fit_forest(inputs: Floats, is_rc: Bools, seed: int) -> Forest:
    fitted = RandomForestClassifier(random_state=seed, n_jobs=-1)
    trees = [each.tree_ for each in fitted.fit(np.asfortranarray(inputs), is_rc).estimators_]
    roots = np.cumsum([0, *(tree.node_count for tree in trees[:-1])])
    children, values = [], []
    for root, tree in zip(roots, trees, strict=True):
        local = np.stack([tree.children_left, tree.children_right], axis=1)
        children.append(np.where(local < 0, -1, local + root))
        values.append(np.where(local[:, 0] < 0, tree.value[:, 0, 1], tree.threshold))
    return Forest(
        roots=roots,
        children=np.concatenate(children, dtype=np.int32),
        features=np.concatenate([tree.feature for tree in trees], dtype=np.int32),
        values=np.concatenate(values),
    )


FITTERS: dict[str, Callable[[Floats, Bools, int], Model]] = {
    "lr": _fit_regression,
    "lsvm": _fit_linear_machine,
    "svm": _fit_kernel_machine,
    "rf": _fit_forest,
}
