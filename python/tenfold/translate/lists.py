"""Typed lists. Only a list of objects that Tenfold knows nothing of stays a Python list."""

from collections.abc import Callable
from typing import Any

from pytensor.graph.basic import Apply
from pytensor.graph.op import Op
from pytensor.typed_list import TypedListType, basic

from tenfold import _core as ir
from tenfold._core import PYTHON_OBJECT, Boundary, Value
from tenfold.translate.equality import Equality, and_then, equality_of
from tenfold.translate.parts import parts_of
from tenfold.translate.registry import boundary_of, translates
from tenfold.translate.slices import positions_in


@boundary_of.register(TypedListType)
def _list_boundary(type: TypedListType) -> Boundary:
    parts = parts_of(type.ttype)
    item = Boundary.record(parts.boundaries, parts.build) if parts else boundary_of(type.ttype)
    return Boundary.host_object(PYTHON_OBJECT) if item.is_python_object else Boundary.list_of(item)


def _list_of(type: TypedListType, *items: Value) -> Value:
    parts = parts_of(type.ttype)
    return ir.make_list([ir.make_list(parts.split(x)) if parts else x for x in items])


def _item(type: TypedListType, items: Value, position: Value) -> Value:
    def read(source: Value, place: Value | int, kind: Boundary) -> Value:
        found = ir.list_item(source, place, kind.dtype, len(kind.shape))
        return ir.as_declared(found, kind, "an item of a list")

    item = read(items, position, boundary_of(type.ttype))
    if parts := parts_of(type.ttype):
        return parts.assemble([read(item, i, kind) for i, kind in enumerate(parts.boundaries)])
    return item


def _positions(items: Value) -> Value:
    return ir.arange(0, ir.list_length(items), 1, "int64")


def _sliced(items: Value, which: slice) -> Value:
    return ir.take_items(items, ir.index(_positions(items), (which,)))


def _test_each(items: Value, test: Callable[[Value], Value]) -> Value:
    """A bool for each position in the list."""
    steps = ir.list_length(items)
    return ir.scan(lambda at: [test(*at)], steps, [_positions(items)], [], [], [steps], [], False)[
        0
    ]


@equality_of.register(TypedListType)
def _list_equality(type: TypedListType) -> Equality | None:
    equal = equality_of(type.ttype)
    if equal is None:
        return None

    def equal_lists(a: Value, b: Value) -> Value:
        each = _test_each(a, lambda i: equal(_item(type, a, i), _item(type, b, i)))
        same_length = ir.elementwise("eq", [ir.list_length(a), ir.list_length(b)])
        return and_then(same_length, ir.reduce(each, "and", [0]))

    return equal_lists


def _translates_list[F: Callable[..., Any]](op_class: type) -> Callable[[F], F]:
    """As `translates`, for a function that takes the list's type in place of the Op and node."""

    def register(function: F) -> F:
        @translates(op_class)
        def translation(op: Op, node: Apply, *inputs: Value) -> Any:
            type = (node.outputs if op_class is basic.MakeList else node.inputs)[0].type
            if boundary_of(type).is_python_object:
                return NotImplemented
            return function(type, *inputs)

        return function

    return register


def _translates_search[F: Callable[..., Any]](op_class: type) -> Callable[[F], F]:
    """For a function of the list, and of a bool for each item: whether it is the one sought."""

    def register(function: F) -> F:
        @_translates_list(op_class)
        def search(type: TypedListType, items: Value, sought: Value) -> Any:
            equal = equality_of(type.ttype)
            if equal is None:
                return NotImplemented
            return function(
                items, _test_each(items, lambda i: equal(_item(type, items, i), sought))
            )

        return function

    return register


_translates_list(basic.MakeList)(_list_of)


@_translates_list(basic.Length)
def _length(type: TypedListType, items: Value) -> Value | int:
    return ir.list_length(items)


@_translates_list(basic.GetItem)
def _get_item(type: TypedListType, items: Value, index: Value) -> Value:
    if index.dtype == "object":
        return ir.take_items(items, positions_in(index, ir.list_length(items)))
    return _item(type, items, index)


@_translates_list(basic.Append)
def _append(type: TypedListType, items: Value, x: Value) -> Value:
    return ir.join_lists(items, _list_of(type, x))


@_translates_list(basic.Extend)
def _extend(type: TypedListType, items: Value, more: Value) -> Value:
    return ir.join_lists(items, more)


@_translates_list(basic.Insert)
def _insert(type: TypedListType, items: Value, position: Value, x: Value) -> Value:
    head = _append(type, _sliced(items, slice(position)), x)
    return ir.join_lists(head, _sliced(items, slice(position, None)))


@_translates_list(basic.Reverse)
def _reverse(type: TypedListType, items: Value) -> Value:
    return _sliced(items, slice(None, None, -1))


def _first(matches: Value) -> Value:
    """The position of the first match, or with none the length."""
    return ir.argmax(ir.concatenate([matches, ir.alloc(ir.number("bool", 1), [1])], 0), [0])


@_translates_search(basic.Count)
def _count(items: Value, matches: Value) -> Value:
    return ir.reduce(matches.astype("int64"), "add", [0])


@_translates_search(basic.Index)
def _index(items: Value, matches: Value) -> Value:
    first = _first(matches)
    is_found = first < ir.list_length(items)
    return ir.check(first, is_found, ValueError, "Index: the item is not in the list")


@_translates_search(basic.Remove)
def _remove(items: Value, matches: Value) -> Value:
    first = _first(matches)
    return ir.join_lists(_sliced(items, slice(first)), _sliced(items, slice(first + 1, None)))
