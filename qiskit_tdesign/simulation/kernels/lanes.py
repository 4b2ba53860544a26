"""A Numba type for eight numbers side by side, which LLVM maps to the CPU's vector registers.

Vectors hold float32, float64 or int32. Operators act lane by lane, and a scalar operand stands for
itself in every lane. Integers wrap around and `>>` shifts in zeros. Each operation is correctly
rounded and none is reordered, so results do not depend on the CPU's vector width.

`load` and `store` see any C-contiguous array as a flat run of vectors, and check no bounds.
"""

import operator
from collections.abc import Callable, Sequence
from typing import Any, cast

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

LANES = 8

# What a `VectorType` is to a type checker.
Vector = Any

_INT32 = ir.IntType(32)


class VectorType(types.Type):  # type: ignore[misc]
    """Values of one scalar type: eight, or sixteen from `join`."""

    def __init__(self, dtype: Any, count: int = LANES) -> None:
        self.dtype, self.count = dtype, count
        super().__init__(name=f"Vector({dtype}, {count})")


@register_model(VectorType)
class _VectorModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, vector: VectorType) -> None:
        element = manager.lookup(vector.dtype).get_value_type()
        super().__init__(manager, vector, ir.VectorType(element, vector.count))


_MASK = VectorType(types.boolean)


def _shuffle(builder: Any, value: Any, order: Sequence[int], other: Any = None) -> Any:
    places = ir.Constant(ir.VectorType(_INT32, len(order)), list(order))
    return builder.shuffle_vector(value, value if other is None else other, places)


def _widen(context: Any, builder: Any, value: Any, given: Any, vector: VectorType) -> Any:
    if isinstance(given, VectorType):
        return value
    blank = ir.Constant(context.get_value_type(vector), ir.Undefined)
    scalar = context.cast(builder, value, given, vector.dtype)
    return _shuffle(builder, builder.insert_element(blank, scalar, _INT32(0)), [0] * vector.count)


def _common(*operands: Any) -> VectorType | None:
    vectors = {each for each in operands if isinstance(each, VectorType)}
    return vectors.pop() if len(vectors) == 1 else None


def _operands(context: Any, builder: Any, given: Any, values: Any) -> list[Any]:
    vector = cast(VectorType, _common(*given))
    return [_widen(context, builder, *pair, vector) for pair in zip(values, given, strict=True)]


def _define(name: str, on_integers: str, on_floats: str, symbol: str | None = None) -> None:
    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        operands = _operands(context, builder, signature.args, values)
        is_float = isinstance(cast(VectorType, _common(*signature.args)).dtype, types.Float)
        emit = getattr(builder, on_floats if is_float else on_integers)
        return emit(symbol, *operands) if symbol else emit(*operands)

    def result(left: Any, right: Any) -> VectorType | None:
        vector = _common(left, right)
        return _MASK if symbol and vector else vector

    for spelling in [f"__{name}__"] if symbol else [f"__{name}__", f"__i{name}__"]:
        function = getattr(operator, spelling)
        type_callable(function)(lambda context: result)
        lower_builtin(function, VectorType, VectorType)(lower)
        lower_builtin(function, VectorType, types.Number)(lower)
        lower_builtin(function, types.Number, VectorType)(lower)


_define("add", "add", "fadd")
_define("sub", "sub", "fsub")
_define("mul", "mul", "fmul")
_define("truediv", "", "fdiv")
_define("and", "and_", "")
_define("or", "or_", "")
_define("xor", "xor", "")
_define("lshift", "shl", "")
_define("rshift", "lshr", "")
for _name, _symbol in {"lt": "<", "le": "<=", "gt": ">", "ge": ">=", "eq": "=="}.items():
    _define(_name, "icmp_signed", "fcmp_ordered", _symbol)


def _instruction(definition: Callable[..., Any]) -> Callable[..., Any]:
    """Make a compiled-only function from one that returns its signature and code generator."""
    return cast(Callable[..., Any], intrinsic(prefer_literal=False)(definition))


def _call_llvm(builder: Any, name: str, operands: list[Any]) -> Any:
    kind = operands[0].type
    function = cgutils.get_or_insert_function(
        builder.module,
        ir.FunctionType(kind, [kind] * len(operands)),
        f"llvm.{name}.v{kind.count}{kind.element.intrinsic_name}",
    )
    return builder.call(function, operands)


def _data(context: Any, builder: Any, array_type: Any, array: Any) -> Any:
    return context.make_array(array_type)(context, builder, array).data


def _address(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    array = signature.args[0]
    kind = context.get_value_type(VectorType(array.dtype))
    start = builder.bitcast(_data(context, builder, array, values[0]), kind.as_pointer())
    return builder.gep(start, [values[1]])


@_instruction
def load(_: Any, array: Any, index: Any) -> Any:
    """Return vector number `index` of `array`."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(_address(context, builder, signature, values), align=4)

    return (VectorType(array.dtype)(array, types.intp), emit) if array.layout == "C" else None


@_instruction
def store(_: Any, array: Any, index: Any, value: Any) -> Any:
    """Set vector number `index` of `array` to a scalar or a vector. A joined one sets two."""
    vector = VectorType(array.dtype, getattr(value, "count", LANES))

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        widened = _widen(context, builder, values[2], value, vector)
        address = _address(context, builder, signature, values)
        builder.store(widened, builder.bitcast(address, widened.type.as_pointer()), align=4)

    fits = array.layout == "C" and _common(vector, value)
    return (types.void(array, types.intp, value), emit) if fits else None


@_instruction
def gather(_: Any, array: Any, indices: Any) -> Any:
    """Return the elements of the flattened `array` at a vector of non-negative indices."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        start = _data(context, builder, array, values[0])
        result = ir.Constant(context.get_value_type(signature.return_type), ir.Undefined)
        for position in map(_INT32, range(LANES)):
            index = builder.zext(builder.extract_element(values[1], position), cgutils.intp_t)
            element = builder.load(builder.gep(start, [index]))
            result = builder.insert_element(result, element, position)
        return result

    return (VectorType(array.dtype)(array, indices), emit) if array.layout == "C" else None


@_instruction
def splat(_: Any, value: Any, dtype: Any) -> Any:
    """Return a vector of `dtype` with `value` in every lane."""
    vector = VectorType(dtype.instance_type)
    return vector(value, dtype), lambda c, b, _, values: _widen(c, b, values[0], value, vector)


@_instruction
def join(_: Any, first: Any, second: Any) -> Any:
    """Return two vectors as one, for arithmetic: one register with AVX-512, or else two."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return _shuffle(builder, values[0], range(2 * LANES), values[1])

    return VectorType(first.dtype, 2 * LANES)(first, second), emit


@_instruction
def halves(_: Any, joined: Any) -> Any:
    """Undo `join`."""
    result = types.UniTuple(VectorType(joined.dtype), 2)

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        parts = (_shuffle(builder, values[0], range(at, at + LANES)) for at in (0, LANES))
        return context.make_tuple(builder, result, list(parts))

    return result(joined), emit


@_instruction
def lane(_: Any, vector: Any, index: Any) -> Any:
    """Return one lane of a vector."""
    return vector.dtype(vector, types.intp), lambda c, b, _, values: b.extract_element(*values)


@_instruction
def convert(_: Any, vector: Any, dtype: Any) -> Any:
    """Return the values as another type, rounding floats toward zero to make integers."""
    result = VectorType(dtype.instance_type)
    names = {types.int32: "fptosi", types.float64: "fpext", types.float32: "fptrunc"}
    name = "sitofp" if vector.dtype == types.int32 else names[result.dtype]

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return getattr(builder, name)(values[0], context.get_value_type(result))

    return result(vector, dtype), emit


@_instruction
def view(_: Any, vector: Any, dtype: Any) -> Any:
    """Return the same bits as another type of the same size."""
    result = VectorType(dtype.instance_type)
    return result(vector, dtype), lambda c, b, _, v: b.bitcast(v[0], c.get_value_type(result))


@_instruction
def where(_: Any, mask: Any, chosen: Any, other: Any) -> Any:
    """Return `chosen` in the lanes where a comparison held and `other` in the rest."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.select(values[0], *_operands(context, builder, (chosen, other), values[1:]))

    return cast(VectorType, _common(chosen, other))(mask, chosen, other), emit


@_instruction
def mask_bits(_: Any, mask: Any) -> Any:
    """Return an integer with one bit for each lane where a comparison held."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.zext(builder.bitcast(values[0], ir.IntType(LANES)), ir.IntType(64))

    return types.int64(mask), emit


@_instruction
def fma(_: Any, left: Any, right: Any, addend: Any) -> Any:
    """Return left × right + addend, rounded once."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return _call_llvm(builder, "fma", _operands(context, builder, signature.args, values))

    return cast(VectorType, _common(left, right, addend))(left, right, addend), emit


@_instruction
def negative(_: Any, vector: Any) -> Any:
    """Return the floats with their signs flipped, which costs nothing inside `fma`."""
    return vector(vector), lambda c, builder, _, values: builder.fneg(values[0])


@_instruction
def sqrt(_: Any, vector: Any) -> Any:
    """Return the square roots."""
    return vector(vector), lambda c, builder, _, values: _call_llvm(builder, "sqrt", values)


@_instruction
def butterflies(_: Any, vector: Any) -> Any:
    """Return the Walsh-Hadamard transform of the eight integers of a vector."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        value = values[0]
        for bit in (1, 2, 4):
            partner = _shuffle(builder, value, [index ^ bit for index in range(LANES)])
            upper = [bool(index & bit) for index in range(LANES)]
            value = builder.select(
                ir.Constant(context.get_value_type(_MASK), upper),
                builder.sub(partner, value),
                builder.add(partner, value),
            )
        return value

    return vector(vector), emit


@_instruction
def count_ones(_: Any, word: Any) -> Any:
    """Return the number of set bits of a scalar int64."""
    return types.int64(types.int64), lambda c, builder, _, values: builder.ctpop(values[0])


@_instruction
def trailing_zeros(_: Any, word: Any) -> Any:
    """Return the position of the lowest set bit of a scalar int64, or 64 if it is zero."""
    return types.int64(types.int64), lambda c, b, _, values: b.cttz(values[0], cgutils.false_bit)
