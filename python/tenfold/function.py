"""PyTensor's Function, with a short way in for ordinary calls.

PyTensor's own `__call__` costs several times what a small compiled function does. Pickled
functions name this module and its classes, so none may move.
"""

import copyreg
from collections.abc import Callable
from typing import Any

from pytensor.compile.executor import Function
from pytensor.compile.maker import FunctionMaker
from pytensor.compile.mode import Mode

from tenfold import _core


class TenfoldFunction(Function):
    __slots__ = ("_call_directly",)

    def __init__(self, *arguments: Any, **keywords: Any) -> None:
        super().__init__(*arguments, **keywords)
        # Without `allow_gc` the arguments must stay in their cells, and the others check more.
        is_ordinary = (
            isinstance(self.vm, _core.Vm)
            and self.vm.allow_gc
            and not any(cell.strict for cell in self.input_storage if cell.required)
        )
        self._call_directly: Callable[[tuple[Any, ...], bool], Any] = (
            self.vm.call_directly if is_ordinary else lambda *_: NotImplemented
        )

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        if not (keywords or self.profile):
            outputs = self._call_directly(arguments, self.trust_input)
            if outputs is not NotImplemented:
                return outputs[0] if self.unpack_single else None if self.return_none else outputs
        # PyTensor would store an extra argument in a shared variable, or under trust drop it.
        limit = sum(not cell.implicit for cell in self.input_storage)
        if len(arguments) > limit:
            raise TypeError(
                f"Too many parameter passed: the function takes {limit}, but got {len(arguments)}"
            )
        return Function.__call__(self, *arguments, **keywords)


class TenfoldMaker(FunctionMaker):
    def create(self, *arguments: Any, **keywords: Any) -> Function:
        if self.function_class is Function:  # type: ignore[has-type]
            self.function_class = TenfoldFunction
        return super().create(*arguments, **keywords)


class TenfoldMode(Mode):
    """Any Mode with Tenfold's linker gives the same results. This one's calls cost less."""

    @property
    def function_maker(self) -> type[FunctionMaker]:
        return TenfoldMaker


copyreg.pickle(TenfoldFunction, copyreg.dispatch_table[Function])
