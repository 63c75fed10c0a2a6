"""Teaches numba the operations of `bytewise`."""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import lower_builtin, type_callable

from cmsm.text import bytewise

_BYTE, _INTEGER = ir.IntType(8), ir.IntType(64)
_WINDOW = ir.VectorType(_BYTE, bytewise.WINDOW)


def _compiles(function: Callable[..., Any], typer: Callable[..., Any]) -> Callable[..., None]:
    """The decorated function gets a builder, each buffer as its address, and each number as 64 bits."""

    def register(emit: Callable[..., Any]) -> None:
        type_callable(function)(lambda _: typer)

        @lower_builtin(function, types.VarArg(types.Any))
        def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            values = [
                context.make_array(kind)(context, builder, value).data
                if isinstance(kind, types.Buffer)
                else context.cast(builder, value, kind, types.int64)
                for kind, value in zip(signature.args, arguments, strict=True)
            ]
            emitted = emit(builder, *values)
            return context.get_dummy_value() if signature.return_type == types.none else emitted

    return register


def _address(builder: Any, data: Any, at: Any, kind: ir.Type) -> Any:
    return builder.bitcast(builder.gep(data, [at], inbounds=True), kind.as_pointer())


def _load(builder: Any, data: Any, at: Any, kind: ir.Type) -> Any:
    return builder.load(_address(builder, data, at, kind), align=1)


def _spread(builder: Any, number: Any) -> Any:
    first = builder.insert_element(_WINDOW(None), builder.trunc(number, _BYTE), _INTEGER(0))
    return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), bytewise.WINDOW)(None))


@_compiles(bytewise.byte_at, lambda text, at: types.int64)
def _byte_at(builder: Any, text: Any, at: Any) -> Any:
    return builder.zext(_load(builder, text, at, _BYTE), _INTEGER)


@_compiles(bytewise.chunk_at, lambda text, at: types.int64)
def _chunk_at(builder: Any, text: Any, at: Any) -> Any:
    return _load(builder, text, at, _INTEGER)


@_compiles(bytewise.put_chunk, lambda target, at, chunk: types.none)
def _put_chunk(builder: Any, target: Any, at: Any, chunk: Any) -> None:
    builder.store(chunk, _address(builder, target, at, _INTEGER), align=1)


@_compiles(bytewise.copy_window, lambda target, end, text, at: types.none)
def _copy_window(builder: Any, target: Any, end: Any, text: Any, at: Any) -> None:
    builder.store(_load(builder, text, at, _WINDOW), _address(builder, target, end, _WINDOW), align=1)


@_compiles(bytewise.between, lambda text, at, low, high: types.int64)
def _between(builder: Any, text: Any, at: Any, low: Any, high: Any) -> Any:
    above = builder.sub(_load(builder, text, at, _WINDOW), _spread(builder, low))
    return builder.bitcast(builder.icmp_unsigned("<=", above, _spread(builder, builder.sub(high, low))), _INTEGER)


@_compiles(bytewise.repeated, lambda text, at: types.int64)
def _repeated(builder: Any, text: Any, at: Any) -> Any:
    case = _spread(builder, _INTEGER(bytewise.CASE_BIT))
    pair = [builder.or_(_load(builder, text, place, _WINDOW), case) for place in (at, builder.add(at, _INTEGER(1)))]
    return builder.bitcast(builder.icmp_unsigned("==", *pair), _INTEGER)


@_compiles(bytewise.trailing_zeros, lambda mask: types.int64)
def _trailing_zeros(builder: Any, mask: Any) -> Any:
    return builder.cttz(mask, ir.IntType(1)(0))


@_compiles(bytewise.bit_length, lambda mask: types.int64)
def _bit_length(builder: Any, mask: Any) -> Any:
    return builder.sub(_INTEGER(bytewise.WINDOW), builder.ctlz(mask, ir.IntType(1)(0)))


@_compiles(bytewise.low_product, lambda left, right: types.int64)
def _low_product(builder: Any, left: Any, right: Any) -> Any:
    return builder.mul(left, right)
