"""Teaches numba the vectors of `lanes`, as LLVM vector types."""

import operator
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import lower_builtin, models, register_model, type_callable

from cmsm.model import lanes

_INDEX = ir.IntType(32)


class Vector(types.Type):
    def __init__(self, dtype: types.Float, count: int) -> None:
        self.dtype, self.count = dtype, count
        super().__init__(f"Vector_{dtype}_{count}")


@register_model(Vector)
class VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: Vector) -> None:
        super().__init__(manager, vector, ir.VectorType(manager.lookup(vector.dtype).get_value_type(), vector.count))


def _address(context: Any, builder: Any, signature: Any, arguments: Any, vector: Vector) -> Any:
    data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
    at = context.cast(builder, arguments[1], signature.args[1], types.intp)
    return builder.bitcast(builder.gep(data, [at], inbounds=True), context.get_value_type(vector).as_pointer())


type_callable(lanes.load)(lambda context: lambda array, at, size: Vector(array.dtype, len(size)))
type_callable(lanes.store)(
    lambda context: lambda array, at, vector: types.none if array.dtype == vector.dtype else None
)
type_callable(lanes.zeros)(lambda context: lambda like, size: Vector(like.dtype, len(size)))
type_callable(lanes.total)(lambda context: lambda vector: vector.dtype)


@lower_builtin(lanes.load, types.Array, types.Integer, types.BaseTuple)
def _load(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    return builder.load(_address(context, builder, signature, arguments, signature.return_type), align=4)


@lower_builtin(lanes.store, types.Array, types.Integer, Vector)
def _store(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    builder.store(arguments[2], _address(context, builder, signature, arguments, signature.args[2]), align=4)
    return context.get_dummy_value()


@lower_builtin(lanes.zeros, types.Array, types.BaseTuple)
def _zeros(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    return ir.Constant(context.get_value_type(signature.return_type), None)


@lower_builtin(lanes.total, Vector)
def _total(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    vector, number = signature.args[0], context.get_value_type(signature.return_type)
    name = f"llvm.vector.reduce.fadd.v{vector.count}f{vector.dtype.bitwidth}"
    add_up = cgutils.get_or_insert_function(builder.module, ir.FunctionType(number, [number, arguments[0].type]), name)
    return builder.call(add_up, [number(-0.0), arguments[0]], fastmath=("reassoc",))


def _define(operation: Any, instruction: str) -> None:
    """No fast-math flags, so that scores are those of the uncompiled code to the last bit, on any processor."""

    @type_callable(operation)
    def result_type(context: Any) -> Any:
        def typer(left: Any, right: Any) -> Vector | None:
            return right if isinstance(right, Vector) and (left == right or isinstance(left, types.Float)) else None

        return typer

    @lower_builtin(operation, Vector, Vector)
    @lower_builtin(operation, types.Float, Vector)
    def apply(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        (left, right), vector = arguments, signature.return_type
        if signature.args[0] != vector:
            blank = ir.Constant(right.type, None)
            first = builder.insert_element(
                blank, context.cast(builder, left, signature.args[0], vector.dtype), _INDEX(0)
            )
            left = builder.shuffle_vector(first, blank, ir.Constant(ir.VectorType(_INDEX, vector.count), None))
        return getattr(builder, instruction)(left, right)


_define(operator.add, "fadd")
_define(operator.sub, "fsub")
_define(operator.mul, "fmul")
