from typing import Any, Protocol

class NotPlainError(TypeError): ...

class Groups:
    @staticmethod
    def from_index(
        index: Any, size: int | None, function: str, name: str, wait: bool, context: Any, /
    ) -> Groups: ...
    @staticmethod
    def from_offsets(
        offsets: Any, items: int | None, function: str, name: str, wait: bool, context: Any, /
    ) -> Groups: ...

class Graph:
    def __init__(self, src: Groups | None, dst: Groups, types: Groups | None, /) -> None: ...
    def has_lists(self, lists: tuple[Any, ...], function: str, threads: int, /) -> bool: ...
    def sizes(self) -> tuple[int, int, int, int]: ...
    def prepare(self, context: Any, /) -> None: ...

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
