"""Graphs with several types of nodes and edges, which the kernels see as one flat graph."""

import itertools
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from edgewise import _core
from edgewise._arrays import NUMPY, Array, Parts, Shape, framework_of, is_tensor, moved
from edgewise._graph import Graph
from edgewise._groups import Groups
from edgewise._plan import Plan, borrowed_plan, owned_plan

EdgeType = tuple[str, str, str]
_END = {"src": 0, "dst": 2}


class Given(NamedTuple):
    """A caller's arrays on one target, by whole type."""

    name: str
    target: str
    arrays: dict[Any, Array]


class Flat(NamedTuple):
    """Some edge types, one after another, between the nodes of the types that they touch."""

    plan: Plan
    #: For "src", "dst" and "edge": the types in order, and the number of rows of each.
    types: dict[str, tuple[Any, ...]]
    counts: dict[str, list[int]]

    def parts(self, given: Given) -> list[Array]:
        keys = self.types[given.target]
        if tuple(given.arrays) == keys:
            return list(given.arrays.values())
        return [given.arrays[key] for key in keys]

    def fits(self, given: Given) -> bool:
        """Whether every type's array is there, with the right rows, and all are alike."""
        keys = self.types[given.target]
        if tuple(given.arrays) != keys and not all([key in given.arrays for key in keys]):
            return False
        parts = self.parts(given)
        features = tuple(parts[0].shape)[1:]
        return [part.shape for part in parts] == [(n, *features) for n in self.counts[given.target]]

    def operand(self, given: Given) -> Array:
        parts = self.parts(given)
        if len(parts) == 1:
            return parts[0]
        framework = framework_of(parts[0])
        is_read_in_place = given.target == "edge" and framework.is_concrete(parts[:1])
        return Parts(parts) if is_read_in_place else framework.concatenate(parts)


def _is_at_hand(indices: Sequence[Array]) -> bool:
    framework = framework_of(indices[0])
    return framework.is_on_host(indices[0]) and framework.is_concrete(indices)


class Structure:
    """Edge lists by type. Unless it owns them, their contents are checked at every call."""

    def __init__(
        self, lists: Mapping[Any, Sequence[Array]], num_nodes: Mapping[Any, int], owns: bool
    ) -> None:
        self.lists = lists
        self.num_nodes = num_nodes
        self.edge_types = tuple(lists)
        self._owns = owns
        self._flats: dict[tuple[EdgeType, ...], Flat] = {}
        #: The last graph too large for the shared cache, with its edge types.
        self._large: tuple[Any, _core.Graph | None] = (None, None)
        names = [name for _, name, _ in lists]
        unique = {key[1]: key for key in lists if names.count(key[1]) == 1}
        self._edge_keys: dict[Any, EdgeType] = {**unique, **{key: key for key in lists}}

    def by_type(self, function: str, name: str, arrays: Any, target: str) -> Given:
        if not isinstance(arrays, Mapping):
            raise TypeError(
                f"{function}: {name} must be a dict by type, but is a {type(arrays).__name__}"
            )
        if target != "edge" or tuple(arrays) != self.edge_types:
            keys = self._edge_keys if target == "edge" else {key: key for key in self.num_nodes}
            for key in [key for key in arrays if key not in keys]:
                kind = "edge" if target == "edge" else "node"
                raise KeyError(
                    f"{function}: {name} has the key {key!r}, "
                    f"which is not one {kind} type of the graph"
                )
            if len(rekeyed := {keys[key]: array for key, array in arrays.items()}) < len(arrays):
                raise KeyError(f"{function}: {name} names an edge type twice")
            arrays = rekeyed
        framework = framework_of(next(iter(arrays.values())) if arrays else None)
        if framework is NUMPY or len({type(array) for array in arrays.values()}) > 1:
            arrays = {key: framework.adopt(array, function, name) for key, array in arrays.items()}
        return Given(name, target, arrays)

    def batches(self, function: str, operands: Sequence[Given], joint: str | None) -> list[Flat]:
        """The edge types that have all their operands, in batches whose rows are alike.

        Types that meet at the same `joint` end must be in one batch.
        """
        # Borrowed lists are joined anew each time, which is wasted if some type has no operand.
        if self._owns or all(
            [len(given.arrays) == self._type_count(given.target) for given in operands]
        ):
            everything = self.flat(self.edge_types)
            if all([everything.fits(given) for given in operands]):
                return [everything]

        batches: dict[Any, list[EdgeType]] = {}
        meeting: dict[str, Any] = {}
        for key in self.edge_types:
            shapes = tuple([self._row_shape(function, given, key) for given in operands])
            if None in shapes:
                continue
            if joint is not None and meeting.setdefault(end := key[_END[joint]], shapes) != shapes:
                raise ValueError(
                    f"{function}: the types that meet at {end!r} nodes must have alike rows, "
                    f"but {key!r} has {shapes} and another {meeting[end]}"
                )
            batches.setdefault(shapes, []).append(key)
        return [self.flat(tuple(keys)) for keys in batches.values()]

    def _type_count(self, target: str) -> int:
        return len(self.edge_types if target == "edge" else self.num_nodes)

    def _row_shape(self, function: str, given: Given, edge_type: EdgeType) -> Shape | None:
        key: Any = edge_type if given.target == "edge" else edge_type[_END[given.target]]
        if key not in given.arrays:
            return None
        shape = tuple(given.arrays[key].shape)
        rows = self.lists[key][0].shape[0] if given.target == "edge" else self.num_nodes[key]
        if shape[:1] != (rows,):
            raise ValueError(
                f"{function}: {given.name}[{key!r}] has shape {list(shape)}, "
                f"but must have {rows} rows"
            )
        return shape[1:]

    def flat(self, edge_types: tuple[EdgeType, ...]) -> Flat:
        # Hashing hundreds of types would cost as much as a small kernel.
        key = () if edge_types is self.edge_types else edge_types
        if key in self._flats:
            return self._flats[key]
        flat = self._flatten(edge_types)
        if self._owns and flat.plan.native is not None:
            if len(self._flats) > 4 * len(self.edge_types):
                self._flats = {}
            self._flats[key] = flat
        elif flat.plan.sizes[3] > _core.MOST_CACHED_EDGES and _is_at_hand(flat.plan.indices):
            known, earlier = self._large
            self._large = key, flat.plan.build("HeteroGraph", earlier if known == key else None)
        return flat

    def _flatten(self, edge_types: tuple[EdgeType, ...]) -> Flat:
        like = self.lists[edge_types[0]][0]
        framework = framework_of(like)
        types: dict[str, tuple[Any, ...]] = {"edge": edge_types}
        counts = {"edge": [self.lists[key][0].shape[0] for key in edge_types]}
        indices = []
        for position, (target, end) in enumerate(_END.items()):
            types[target] = tuple(dict.fromkeys([key[end] for key in edge_types]))
            counts[target] = [self.num_nodes[name] for name in types[target]]
            own = [self.lists[key][position] for key in edge_types]
            index = framework.concatenate(own) if len(own) > 1 else own[0]
            if len(types[target]) > 1:
                first = dict(
                    zip(types[target], itertools.accumulate([0, *counts[target]]), strict=False)
                )
                index = index + framework.repeat(
                    [first[key[end]] for key in edge_types], counts["edge"], like
                )
            indices.append(index)
        if len(edge_types) > 1:
            indices.append(framework.repeat(range(len(edge_types)), counts["edge"], like))
        sizes = (sum(counts["src"]), sum(counts["dst"]), len(edge_types), sum(counts["edge"]))
        make_plan = owned_plan if self._owns else borrowed_plan
        return Flat(
            make_plan("HeteroGraph", "edges", "src,dst,types", tuple(indices), sizes), types, counts
        )


class HeteroGraph:
    """A graph for each edge type, between nodes of several types. All run in one kernel call.

    Args:
        edges: for each (source type, name, destination type), its `(src, dst)`, a [2, edges]
            array or a `Graph`. Each node type numbers its nodes from 0.
        num_nodes: the number of nodes of each type; by default the largest id plus one.

    >>> HeteroGraph({("user", "buys", "item"): ([0, 1], [2, 2])}, {"user": 9, "item": 4})
    HeteroGraph(num_nodes={'user': 9, 'item': 4}, num_edge_types=1, num_edges=2)
    """

    def __init__(
        self, edges: Mapping[EdgeType, Any], num_nodes: Mapping[str, int] | None = None
    ) -> None:
        if not edges:
            raise ValueError("HeteroGraph: there must be at least one edge type")
        given = dict(num_nodes or {})
        counts = dict(given)
        lists = {}
        for key, value in edges.items():
            if not isinstance(key, tuple) or len(key) != 3:
                raise ValueError(
                    f"HeteroGraph: {key!r} is not (source type, name, destination type)"
                )
            graph = _checked(key, value, given)
            lists[key] = graph._plan.indices[:2]
            for name, count in ((key[0], graph.num_src), (key[2], graph.num_dst)):
                counts[name] = given.get(name, max(count, counts.get(name, 0)))
        devices = {a.device for pair in lists.values() for a in pair if is_tensor(a) and len(a) > 0}
        if len(devices) > 1:
            raise ValueError(
                f"HeteroGraph: the edges are on {' and '.join(sorted(map(str, devices)))}"
            )
        if tensors := [a for pair in lists.values() for a in pair if is_tensor(a)]:
            device = devices.pop() if devices else tensors[0].device
            lists = {key: tuple(moved(a, device) for a in pair) for key, pair in lists.items()}
        self._structure = Structure(lists, counts, owns=True)
        self._structure.flat(self.edge_types)

    @classmethod
    def from_dgl(cls, graph: Any) -> "HeteroGraph":
        if graph.is_block:
            raise ValueError(
                "HeteroGraph: a block has two sets of nodes of each type; "
                "convert it with dgl.block_to_graph"
            )
        edges = {key: graph.edges(etype=key) for key in graph.canonical_etypes}
        return cls(edges, {name: graph.num_nodes(name) for name in graph.ntypes})

    @property
    def edge_types(self) -> tuple[EdgeType, ...]:
        return self._structure.edge_types

    @property
    def num_nodes(self) -> dict[str, int]:
        return dict(self._structure.num_nodes)

    @property
    def num_edges(self) -> dict[EdgeType, int]:
        return {key: len(src) for key, (src, _) in self._structure.lists.items()}

    def edges(self) -> dict[EdgeType, tuple[Array, ...]]:
        """Copies of each type's src and dst, as int64."""
        return {
            key: tuple(framework_of(a).cast(a, "int64", copy=True) for a in pair)
            for key, pair in self._structure.lists.items()
        }

    def to(self, device: Any) -> "HeteroGraph":
        """The same graph on a PyTorch device."""
        lists = self._structure.lists
        return HeteroGraph(
            {key: [moved(a, device) for a in lists[key]] for key in lists}, self.num_nodes
        )

    def __reduce__(self) -> tuple[Any, ...]:
        return HeteroGraph, (self.edges(), self.num_nodes)

    def __repr__(self) -> str:
        return (
            f"HeteroGraph(num_nodes={self.num_nodes}, num_edge_types={len(self.edge_types)}, "
            f"num_edges={sum(self.num_edges.values())})"
        )


def _checked(key: EdgeType, edges: Any, num_nodes: Mapping[str, int]) -> Graph:
    num_src, num_dst = num_nodes.get(key[0]), num_nodes.get(key[2])
    try:
        if isinstance(edges, Graph):
            num_src = edges.num_src if num_src is None else num_src
            num_dst = edges.num_dst if num_dst is None else num_dst
            edges = edges._plan.indices[:2]
        src, dst = edges
        if num_src is None:
            num_src = Groups(src).size
        return Graph(src, dst, num_src=num_src, num_dst=num_dst)
    except (IndexError, TypeError, ValueError) as error:
        raise type(error)(f"HeteroGraph: edge type {key!r}: {error}") from None
