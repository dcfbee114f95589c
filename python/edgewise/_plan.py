"""A call's indices, as arrays for tracers and as a checked, sorted structure for the kernels."""

import weakref
from typing import Any

from edgewise import _core
from edgewise._arrays import Array, Shape, framework_of

TARGETS = ("src", "dst", "type", "edge")


class Plan:
    """Index arrays, and the native graph that is made from them on first use.

    `kind` says what `indices` holds: for "edges", src, dst and perhaps the types; for "index",
    each item's group; for "offsets", where each group starts. Groups take the place of dst and
    items that of edges. `names` has the callers' names for the arrays, separated by commas, and
    `sizes` the number of rows of each of TARGETS.
    """

    def __init__(self, kind: str, names: str, indices: tuple[Array, ...], sizes: Shape) -> None:
        self.kind = kind
        self.names = names
        self.indices = indices
        self.sizes = sizes
        self.native: _core.Graph | None = None

    def rows(self, target: str) -> int:
        return self.sizes[TARGETS.index(target)]

    def with_indices(self, indices: tuple[Array, ...]) -> "Plan":
        if all(new is old for new, old in zip(indices, self.indices, strict=True)):
            return self
        return Plan(self.kind, self.names, indices, self.sizes)

    def build(self, function: str, earlier: _core.Graph | None = None) -> _core.Graph:
        """The native graph. Indices on a GPU are checked there, without waiting.

        An `earlier` graph of the same sizes is reused if it has the same indices.
        """
        if self.native is None:
            indices = self.indices
            context = framework_of(indices[0]).context(indices[0])
            self.native = _core.find_or_make(
                function, self.kind, self.names, indices, self.sizes, context, earlier
            )
        return self.native

    def recognize(self) -> None:
        """Takes the native graph of the owned plan that these very arrays belong to, if any."""
        owner = _owned.get(self._identity())
        if owner is not None:
            self.native = owner.native

    def _identity(self) -> tuple[Any, ...]:
        return (self.kind, self.sizes, *(framework_of(a).address(a) for a in self.indices))


Sizes = tuple[int | None, ...]


def clear_cache() -> None:
    """Forgets the sorted indices that calls on raw index arrays keep for reuse."""
    _core.clear_cache()


def _traced_sizes(kind: str, indices: tuple[Array, ...], sizes: Sizes) -> Shape:
    """Fills in unknown sizes with operations that a tracer can see."""
    sources: tuple[Any, ...] = (*indices, None)[:3] if kind == "edges" else (None, indices[0], None)
    if kind == "offsets":
        return (
            0,
            indices[0].shape[0] - 1,
            0,
            indices[0][-1].item() if sizes[3] is None else sizes[3],
        )
    known = [
        size if size is not None else index.max().item() + 1 if index.numel() > 0 else 0
        for size, index in zip(sizes, sources, strict=False)
    ]
    return (*known, indices[0].numel())


def borrowed_plan(
    function: str, kind: str, names: str, indices: tuple[Array, ...], sizes: Sizes
) -> Plan:
    """A plan for one call on the caller's arrays. A size of None is read from the indices."""
    plan = Plan(kind, names, indices, sizes)  # type: ignore[arg-type]
    for size in sizes:
        if size is None:
            is_concrete = framework_of(indices[0]).is_concrete(indices)
            plan.sizes = (
                plan.build(function).sizes() if is_concrete else _traced_sizes(kind, indices, sizes)
            )
            break
    return plan


# A compiled program passes an owned plan's arrays to an operator, which finds the plan by them.
# Nobody else holds those arrays, so their addresses vouch for their contents.
_owned: "weakref.WeakValueDictionary[tuple[Any, ...], Plan]" = weakref.WeakValueDictionary()


def owned_plan(
    function: str, kind: str, names: str, indices: tuple[Array, ...], sizes: Sizes
) -> Plan:
    """A plan that is checked now and keeps copies of its arrays."""
    framework = framework_of(indices[0])
    if not framework.is_concrete(indices):
        return borrowed_plan(function, kind, names, indices, sizes)
    context = framework.context(indices[0])
    native = _core.make_graph(function, kind, names, indices, sizes, context)
    if not framework.is_on_host(indices[0]):
        native.prepare(context)
    copies = tuple(framework_of(a).cast(a, "int32", copy=True) for a in indices)
    plan = Plan(kind, names, copies, native.sizes())
    plan.native = native
    _owned[plan._identity()] = plan
    return plan
