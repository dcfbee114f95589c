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

    def build(self, function: str) -> _core.Graph:
        """The native graph. Indices on a GPU are checked there, without waiting."""
        if self.native is None:
            self.native = find_or_make(function, self.kind, self.names, self.indices, self.sizes)
        return self.native

    def recognize(self) -> None:
        """Takes the native graph of the owned plan that these very arrays belong to, if any."""
        owner = _owned.get(self._identity())
        if owner is not None:
            self.native = owner.native

    def _identity(self) -> tuple[Any, ...]:
        return (self.kind, self.sizes, *(framework_of(a).address(a) for a in self.indices))


Sizes = tuple[int | None, ...]


def _make(
    function: str, kind: str, names: str, indices: tuple[Array, ...], sizes: Sizes, wait: bool
) -> _core.Graph:
    make = _core.Groups.from_offsets if kind == "offsets" else _core.Groups.from_index
    counts = {"edges": sizes, "index": sizes[1:], "offsets": sizes[3:]}[kind]
    lists: list[Any] = [] if kind == "edges" else [None]
    for index, count, name in zip(indices, counts, names.split(","), strict=False):
        if kind == "index" and index.ndim == 3 and count is not None:
            count //= max(1, index.shape[0] * index.shape[2])
        lists.append(make(index, count, function, name, wait, framework_of(index).context(index)))
    return _core.Graph(lists[0], lists[1], lists[2] if len(lists) > 2 else None)


# Recently used graphs, newest first. The tuple is replaced and never changed, so it needs no lock.
_recent: tuple[tuple[tuple[Any, ...], int, _core.Graph], ...] = ()
_MOST_RECENT = 8
_MOST_RECENT_EDGES = 1 << 24


def find_or_make(
    function: str, kind: str, names: str, indices: tuple[Array, ...], sizes: Sizes
) -> _core.Graph:
    """Reuses a recent graph only if its indices have the same contents."""
    global _recent
    first = indices[0]
    framework = framework_of(first)
    if kind == "offsets" or first.ndim != 1 or not framework.is_on_host(first):
        return _make(function, kind, names, indices, sizes, wait=False)

    key = (len(indices), sizes)
    recent = _recent
    for position, entry in enumerate(recent):
        if entry[0] == key and entry[2].has_lists(indices, function, framework.context(first)):
            if position > 0:
                _recent = (entry, *recent[:position], *recent[position + 1 :])
            return entry[2]

    native = _make(function, kind, names, indices, sizes, wait=False)
    if (edges := first.shape[0]) <= _MOST_RECENT_EDGES:
        recent = ((key, edges, native), *recent[: _MOST_RECENT - 1])
        while sum(entry[1] for entry in recent) > _MOST_RECENT_EDGES:
            recent = recent[:-1]
        _recent = recent
    return native


def clear_cache() -> None:
    """Forgets the sorted indices that calls on raw index arrays keep for reuse."""
    global _recent
    _recent = ()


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
    if not any(size is None for size in sizes):
        return Plan(kind, names, indices, sizes)  # type: ignore[arg-type]
    if not framework_of(indices[0]).is_concrete(indices):
        return Plan(kind, names, indices, _traced_sizes(kind, indices, sizes))
    native = find_or_make(function, kind, names, indices, sizes)
    plan = Plan(kind, names, indices, native.sizes())
    plan.native = native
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
    native = _make(function, kind, names, indices, sizes, wait=True)
    if not framework.is_on_host(indices[0]):
        native.prepare(framework.context(indices[0]))
    copies = tuple(framework_of(a).cast(a, "int32", copy=True) for a in indices)
    plan = Plan(kind, names, copies, native.sizes())
    plan.native = native
    _owned[plan._identity()] = plan
    return plan
