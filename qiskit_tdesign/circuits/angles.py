"""The values that gates' angles take, for a table of a circuit's parameters."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from qiskit.circuit import ParameterExpression

from qiskit_tdesign.arrays import Floats
from qiskit_tdesign.errors import TDesignError


def values_of(expression: ParameterExpression, columns: Mapping[Any, Floats]) -> Floats:
    """Return an expression's value in each row of its parameters' `columns`."""
    if expression.is_symbol():
        return columns[expression]
    own = {parameter: columns[parameter] for parameter in expression.parameters}
    try:
        # Nearly all are linear, and need no work for each row.
        terms = [float(expression.gradient(each)) * column for each, column in own.items()]
        return np.asarray(sum(terms, float(expression.bind_all(dict.fromkeys(own, 0)))))
    except (TypeError, RuntimeError, ZeroDivisionError):
        rows = zip(*(column.tolist() for column in own.values()), strict=True)
        return np.array([_value(expression, dict(zip(own, row, strict=True))) for row in rows])


def _value(expression: ParameterExpression, values: dict[Any, float]) -> float:
    try:
        if np.isfinite(value := float(expression.bind_all(values))):
            return value
    except (TypeError, RuntimeError, ZeroDivisionError):
        pass
    at = ", ".join(f"{parameter} = {value:g}" for parameter, value in values.items())
    raise TDesignError(f"The angle {expression} is not a finite real number at {at}.")
