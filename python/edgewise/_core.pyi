from typing import Any, Protocol

class NotPlainError(TypeError): ...

class Graph:
    def sizes(self) -> tuple[int, int, int, int]: ...
    def prepare(self, context: Any, /) -> None: ...

#: Waits for a GPU's check of the indices.
def make_graph(
    function: str,
    kind: str,
    names: str,
    indices: tuple[Any, ...],
    sizes: tuple[int | None, ...],
    context: Any,
    /,
) -> Graph: ...

#: Does not wait. Reuses a recent graph, or an `earlier` one of the same sizes, whose indices have
#: the same contents.
def find_or_make(
    function: str,
    kind: str,
    names: str,
    indices: tuple[Any, ...],
    sizes: tuple[int | None, ...],
    context: Any,
    earlier: Graph | None,
    /,
) -> Graph: ...

MOST_CACHED_EDGES: int

def clear_cache() -> None: ...

#: The first and last values of a list of indices on the host; nothing for any other array.
def ends_of(array: Any, function: str, name: str, /) -> tuple[int, ...]: ...

class SpgemmPlan:
    def __init__(
        self, matrices: tuple[Any, ...], top_n: int | None, drop_zeros: bool, context: Any, /
    ) -> None: ...
    def shape(self) -> tuple[int, int]: ...
    def workspace_bytes(self) -> int: ...
    def require_memory(self, entry_bytes: int, /) -> None: ...
    def count(self, workspace: Any, values: tuple[Any, ...], context: Any, /) -> int: ...
    def symbolic(self, workspace: Any, values: tuple[Any, ...], context: Any, /) -> None: ...
    def write_offsets(self, out: Any, context: Any, /) -> None: ...
    def write_indices(self, out: Any, context: Any, /) -> None: ...
    def compute(
        self, workspace: Any, values: tuple[Any, ...], out: tuple[Any, ...], context: Any, /
    ) -> None: ...
    def numeric(
        self, workspace: Any, values: tuple[Any, ...], out: Any, context: Any, /
    ) -> None: ...
    def gradient(
        self, values: tuple[Any, ...], weights: Any, by: int, out: Any, context: Any, /
    ) -> None: ...

def update_nodes(arrays: tuple[Any, ...], epsilon: float, out: Any, context: Any, /) -> None: ...
def rspmm_moments(
    graph: Graph, relation: Any, x: Any, adds: bool, out: Any, context: Any, /
) -> None: ...
def simd_target() -> str: ...
def default_threads() -> int: ...
def gpu_backends() -> list[str]: ...

class Kernel(Protocol):
    def __call__(
        self,
        graph: Graph,
        spec: tuple[str, ...],
        operands: tuple[Any, ...],
        outputs: tuple[Any, ...],
        dim: int,
        fill: float | None,
        context: Any,
        /,
    ) -> None: ...

propagate: Kernel
summarize: Kernel
multiply: Kernel
