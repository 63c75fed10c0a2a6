"""Teaches numba the vectors of `lanes`.

Each is a struct of LLVM vectors of at most sixteen lanes. One long LLVM vector would be simpler, but unless its
length is a power of two it is taken apart into scalars at every turn of a loop.
"""

import operator
from collections.abc import Iterable
from functools import reduce
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import lower_builtin, models, register_model, type_callable

from cmsm.model.simd import lanes

_INDEX = ir.IntType(32)


class Vector(types.Type):
    def __init__(self, dtype: types.Float, count: int) -> None:
        self.dtype, self.count, self.piece = dtype, count, 8 if count % 16 else 16
        super().__init__(f"Vector_{dtype}_{count}")


@register_model(Vector)
class VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: Vector) -> None:
        number, width = manager.lookup(vector.dtype).get_value_type(), vector.piece
        pieces = [ir.VectorType(number, min(vector.count - first, width)) for first in range(0, vector.count, width)]
        super().__init__(manager, vector, ir.LiteralStructType(pieces))


def _addresses(context: Any, builder: Any, signature: Any, arguments: Any, vector: Vector) -> list[Any]:
    data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
    start = builder.gep(data, [context.cast(builder, arguments[1], signature.args[1], types.intp)], inbounds=True)
    pieces = enumerate(context.get_value_type(vector).elements)
    return [
        builder.bitcast(builder.gep(start, [_INDEX(vector.piece * at)]), piece.as_pointer()) for at, piece in pieces
    ]


def _pieces(builder: Any, vector: Any) -> list[Any]:
    return cgutils.unpack_tuple(builder, vector, len(vector.type.elements))


def _joined(builder: Any, pieces: Iterable[Any]) -> Any:
    return cgutils.make_anonymous_struct(builder, list(pieces))


def _spread(builder: Any, number: Any, piece: ir.VectorType) -> Any:
    blank = ir.Constant(piece, None)
    first = builder.insert_element(blank, number, _INDEX(0))
    return builder.shuffle_vector(first, blank, ir.Constant(ir.VectorType(_INDEX, piece.count), None))


type_callable(lanes.fetch)(lambda context: lambda array, at, size: Vector(array.dtype, len(size)))
type_callable(lanes.store)(lambda _: lambda array, at, vector: types.none if array.dtype == vector.dtype else None)
type_callable(lanes.zeros)(lambda context: lambda like, size: Vector(like.dtype, len(size)))
type_callable(lanes.total)(lambda context: lambda vector: vector.dtype)


@lower_builtin(lanes.fetch, types.Array, types.Integer, types.BaseTuple)
def _load(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    addresses = _addresses(context, builder, signature, arguments, signature.return_type)
    return _joined(builder, (builder.load(address, align=4) for address in addresses))


@lower_builtin(lanes.store, types.Array, types.Integer, Vector)
def _store(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    addresses = _addresses(context, builder, signature, arguments, signature.args[2])
    for piece, address in zip(_pieces(builder, arguments[2]), addresses, strict=True):
        builder.store(piece, address, align=4)
    return context.get_dummy_value()


@lower_builtin(lanes.zeros, types.Array, types.BaseTuple)
def _zeros(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    return ir.Constant(context.get_value_type(signature.return_type), None)


@lower_builtin(lanes.total, Vector)
def _total(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    number, pieces = context.get_value_type(signature.return_type), _pieces(builder, arguments[0])

    def add_lanes(summed: Any, piece: Any) -> Any:
        name = f"llvm.vector.reduce.fadd.v{piece.type.count}f{signature.return_type.bitwidth}"
        function = cgutils.get_or_insert_function(builder.module, ir.FunctionType(number, [number, piece.type]), name)
        return builder.call(function, [summed, piece], fastmath=("reassoc",))

    alike = [piece for piece in pieces if piece.type == pieces[0].type]
    return reduce(add_lanes, [reduce(builder.fadd, alike), *pieces[len(alike) :]], number(-0.0))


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
        rights = _pieces(builder, arguments[1])
        if isinstance(signature.args[0], Vector):
            lefts = _pieces(builder, arguments[0])
        else:
            number = context.cast(builder, arguments[0], signature.args[0], signature.return_type.dtype)
            lefts = [_spread(builder, number, piece.type) for piece in rights]
        return _joined(builder, map(getattr(builder, instruction), lefts, rights, strict=True))


type_callable(lanes.limit)(lambda context: lambda vector, bound: vector)
type_callable(lanes.root)(lambda context: lambda vector: vector)


@lower_builtin(lanes.limit, Vector, types.Float)
def _limit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    bound = context.cast(builder, arguments[1], signature.args[1], signature.return_type.dtype)

    def limited(piece: Any) -> Any:
        for comparison, number in (("<", bound), (">", builder.fneg(bound))):
            edge = _spread(builder, number, piece.type)
            piece = builder.select(builder.fcmp_ordered(comparison, piece, edge), piece, edge)
        return piece

    return _joined(builder, map(limited, _pieces(builder, arguments[0])))


@lower_builtin(lanes.root, Vector)
def _root(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    def root(piece: Any) -> Any:
        name = f"llvm.sqrt.v{piece.type.count}f{signature.return_type.dtype.bitwidth}"
        function = cgutils.get_or_insert_function(builder.module, ir.FunctionType(piece.type, [piece.type]), name)
        return builder.call(function, [piece])

    return _joined(builder, map(root, _pieces(builder, arguments[0])))


_define(operator.add, "fadd")
_define(operator.sub, "fsub")
_define(operator.truediv, "fdiv")
_define(operator.mul, "fmul")
