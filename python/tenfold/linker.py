"""The PyTensor linker. Pickled functions name this module and its class, so neither may move."""

import copy
from typing import Any

from pytensor import config
from pytensor.compile.sharedvalue import SharedVariable
from pytensor.graph.fg import FunctionGraph
from pytensor.link.basic import Container, Linker

from tenfold import _core, cuda, mlx, rewrites
from tenfold.options import checked_options, native_options
from tenfold.translate.graph import splittable_inputs, translate_function

_STATE_FORMAT = 1


class TenfoldLinker(Linker):
    """Runs a rewritten graph as one compiled function. `tenfold.mode` lists the options."""

    required_rewrites = rewrites.REQUIRED
    incompatible_rewrites = rewrites.EXCLUDED

    def __init__(
        self, backend: str = "cpu", *, allow_gc: bool | None = None, **options: Any
    ) -> None:
        super().__init__(allow_gc=config.allow_gc if allow_gc is None else allow_gc)
        self.backend = backend
        self.options = checked_options(backend, options)
        self.fgraph: FunctionGraph | None = None

    def accept(
        self, fgraph: FunctionGraph, no_recycling: Any = None, profile: Any = None
    ) -> "TenfoldLinker":
        bound = copy.copy(self)
        bound.fgraph = fgraph
        return bound

    def make_thunk(
        self, input_storage: list[list[Any]] | None = None, **_: Any
    ) -> tuple[_core.Vm, list[Container], list[Container]]:
        fgraph = self.fgraph
        if fgraph is None:
            raise ValueError("the linker has no graph: call accept first")
        cells = input_storage or [[None] for _ in fgraph.inputs]
        split = splittable_inputs(fgraph)
        options = native_options(self.backend, self.options)
        function, fallbacks = translate_function(fgraph, options, split)
        if self.options.get("outputs") == "mlx":
            mlx.return_mlx_arrays(function, fgraph, self.options)
        if self.options.get("outputs") == "cuda":
            cuda.return_device_arrays(function, fgraph)
        repeated = [cells[i] for i, parts in split.items() for _ in parts.boundaries]
        updates = list((fgraph.update_mapping or {}).items())
        outputs = [Container(x, [None], readonly=True) for x in fgraph.outputs]
        output_cells = [output.storage for output in outputs]
        count = _argument_count(fgraph, cells)
        vm = _core.Vm(function, cells + repeated, count, output_cells, updates)
        vm.allow_gc = self.allow_gc
        vm.fallbacks = fallbacks
        vm.storage_map = dict(zip(fgraph.inputs, cells, strict=True))
        inputs = [Container(x, cell) for x, cell in zip(fgraph.inputs, cells, strict=True)]
        return vm, inputs, outputs

    def __getstate__(self) -> dict[str, Any]:
        return {
            "format": _STATE_FORMAT,
            "backend": self.backend,
            "options": dict(self.options),
            "allow_gc": self.allow_gc,
            "fgraph": self.fgraph,
        }

    def __setstate__(self, state: dict[str, Any]) -> None:
        if state["format"] > _STATE_FORMAT:
            raise ValueError("this function was stored by a later release of Tenfold; upgrade it")
        TenfoldLinker.__init__(
            self, state["backend"], allow_gc=state["allow_gc"], **state["options"]
        )
        self.fgraph = state["fgraph"]

    def __repr__(self) -> str:
        options = "".join(f", {name}={value!r}" for name, value in self.options.items())
        return f"TenfoldLinker({self.backend!r}{options})"


def _argument_count(fgraph: FunctionGraph, cells: list[list[Any]]) -> int:
    """How many inputs come before the first that keeps a value between calls."""
    for i, (x, cell) in enumerate(zip(fgraph.inputs, cells, strict=True)):
        if cell[0] is not None or isinstance(x, SharedVariable):
            return i
    return len(cells)


rewrites.register_inner_graph_rewrites(TenfoldLinker)
