"""Matrix products with a matrix for each type."""

from typing import Any, NamedTuple

from edgewise import _core
from edgewise._arrays import Array, ArrayT, Framework, Shape, as_index, framework_of, require_rank
from edgewise._call import Call
from edgewise._grouping import of_lengths, of_offsets
from edgewise._groups import Groups
from edgewise._plan import Plan, borrowed_plan


class Multiply(NamedTuple):
    """The derivative, by the factor `result`, of the sum over the edges of weight * a b c^T."""

    function: str
    #: "role:target:name" for each other factor, a, b, c or weight, or for a bias to add to a b.
    slots: str
    result: str
    #: The target of the result's rows.
    to: str

    def allocate(self, call: Call, framework: Framework, like: Array) -> tuple[Array, ...]:
        return (framework.empty(like, call.shape),)

    @property
    def kernel(self) -> "_core.Kernel":
        return _core.multiply


def _adopted(function: str, ranks: dict[str, int], *arrays: Any) -> list[Array]:
    framework = framework_of(arrays[0])
    adopted = []
    for (name, rank), array in zip(ranks.items(), arrays, strict=True):
        adopted.append(None if array is None else framework.adopt(array, function, name))
        if array is not None:
            require_rank(function, name, adopted[-1], rank)
    return adopted


def _run(spec: Multiply, plan: Plan, shape: Shape, *operands: Array) -> Any:
    given = tuple([operand for operand in operands if operand is not None])
    return framework_of(given[0]).dispatch(Call(spec, plan, shape), given)[0]


def _lengths_for_blas(a: Array, b: Array, bias: Array, lengths: Any) -> list[int] | None:
    """The lengths, if they are at hand and the framework's own matmul would be faster."""
    least_work = 1 << 28
    framework = framework_of(a)
    if not framework.has_faster_matmul(a) or lengths is None or isinstance(lengths, Groups):
        return None
    lengths = as_index(lengths, "segment_mm", "lengths")
    if not framework_of(lengths).is_on_host(lengths) or not framework.is_concrete([a, b, lengths]):
        return None
    counts: list[int] = lengths.tolist()
    # Anything wrong is left for the kernel to name.
    fits = (sum(counts), len(counts), a.shape[1], a.dtype) == (len(a), len(b), b.shape[1], b.dtype)
    fits = fits and (bias is None or (bias.shape, bias.dtype) == (b.shape[::2], b.dtype))
    is_large = len(a) * b.shape[1] * b.shape[2] > least_work * len(counts)
    return counts if fits and is_large and min(counts) >= 0 else None


def _with_blas(a: Array, b: Array, bias: Array, counts: list[int]) -> Array:
    parts = zip(a.split(counts), b.unbind(), strict=True)
    return framework_of(a).concatenate(
        [rows @ m if bias is None else bias[r].addmm(rows, m) for r, (rows, m) in enumerate(parts)]
    )


def segment_mm(
    a: ArrayT,
    b: ArrayT,
    lengths: Any = None,
    *,
    offsets: Any = None,
    bias: ArrayT | None = None,
    transpose_a: bool = False,
    transpose_b: bool = False,
) -> ArrayT:
    """Multiplies each segment of the rows of `a` by its own matrix.

    Args:
        a: [N, D1].
        b: [R, D1, D2]; with `transpose_b`, [R, D2, D1].
        lengths: the R lengths of consecutive segments, or a `Groups`, which may be in any order.
        offsets: in place of `lengths`, where each segment starts, and then N.
        bias: [R, D2], added to the rows of each segment.
        transpose_a: take `b` as [N, D2] and return the [R, D1, D2] products of each segment of
            `a`, transposed, with the same segment of `b`.

    >>> import numpy as np
    >>> segment_mm(np.array([[1.0], [2.0], [3.0]]), np.array([[[10.0]], [[100.0]]]), [2, 1]).ravel()
    array([ 10.,  20., 300.])
    """
    name = "segment_mm"
    x, y, added = _adopted(name, {"a": 2, "b": 2 if transpose_a else 3, "bias": 2}, a, b, bias)
    if (lengths is None) == (offsets is None):
        raise ValueError("segment_mm: give lengths or offsets, but not both")
    if transpose_a and (transpose_b or bias is not None):
        raise ValueError("segment_mm: transpose_a goes with neither transpose_b nor a bias")
    if isinstance(lengths, Groups):
        plan = lengths._plan
    elif offsets is None:
        plan = of_lengths(name, "lengths", lengths, x).plan
    else:
        offsets = framework_of(x).beside(as_index(offsets, name, "offsets"), x)
        plan = of_offsets(name, "offsets", offsets, 0, x.shape[0]).plan

    result: ArrayT
    if transpose_a:
        spec = Multiply(name, "a:edge:a c:edge:b", "b", "dst")
        result = _run(spec, plan, (plan.sizes[1], x.shape[1], y.shape[1]), x, y)
    else:
        y = y.swapaxes(1, 2) if transpose_b else y
        if (counts := _lengths_for_blas(x, y, added, lengths)) is not None:
            result = _with_blas(x, y, added, counts)
            return result
        spec = Multiply(
            name, "a:edge:a b:dst:b" + ("" if bias is None else " bias:dst:bias"), "c", "edge"
        )
        result = _run(spec, plan, (x.shape[0], y.shape[2]), x, y, added)
    return result


def _indexed(
    function: str, like: Array, lists: dict[str, Any], rows: dict[str, int | None], items: int
) -> tuple[Plan, dict[str, str]]:
    """The plan of the given idx_a, idx_b and idx_c, and the target of each factor."""
    given = {
        role: as_index(index, function, "idx_" + role)
        for role, index in lists.items()
        if index is not None
    }
    for role, index in given.items():
        require_rank(function, "idx_" + role, index, 1)
        items = index.shape[0]
    for role, index in given.items():
        if index.shape[0] != items:
            raise ValueError(
                f"{function}: idx_{role} lists {index.shape[0]} items, "
                f"but another index lists {items}"
            )
    if "b" not in given:
        given["b"] = framework_of(like).arange(items, like)
        if rows["b"] not in (None, items):
            raise ValueError(
                f"{function}: without idx_b there must be {items} matrices, not {rows['b']}"
            )
    roles = [role for role in "abc" if role in given]
    if roles == ["b", "c"]:
        roles.reverse()
    targets = dict(zip(roles, ("src", "dst", "type") if len(roles) > 1 else ("dst",), strict=False))
    sizes = {target: rows[role] for role, target in targets.items()}
    plan = borrowed_plan(
        function,
        "edges" if len(roles) > 1 else "index",
        ",".join(["idx_" + role for role in roles]),
        tuple([given[role] for role in roles]),
        (sizes.get("src", 0), sizes["dst"], sizes.get("type", 0), items),
    )
    return plan, {"a": "edge", "c": "edge", **targets}


def gather_mm(
    a: ArrayT,
    b: ArrayT,
    idx_a: Any = None,
    idx_b: Any = None,
    idx_c: Any = None,
    *,
    weight: ArrayT | None = None,
    size: int | None = None,
    transpose_b: bool = False,
) -> ArrayT:
    """Adds `weight[i] * a[idx_a[i]] @ b[idx_b[i]]` to row `idx_c[i]` of the result, for every i.

    Args:
        a: [N, D1].
        b: [R, D1, D2]; with `transpose_b`, [R, D2, D1].
        idx_a, idx_b, idx_c: indices in any order. One that is absent stands for 0, 1, 2, ...
        weight: a factor for each i.
        size: with `idx_c`, the rows of the result; by default its largest value plus one.

    >>> import numpy as np
    >>> a, b = np.array([[1.0], [2.0], [3.0]]), np.array([[[10.0]], [[100.0]]])
    >>> gather_mm(a, b, idx_b=[1, 0, 1]).ravel()
    array([100.,  20., 300.])
    """
    name = "gather_mm"
    x, y, scale = _adopted(name, {"a": 2, "b": 3, "weight": 1}, a, b, weight)
    if size is not None and idx_c is None:
        raise ValueError("gather_mm: size goes with idx_c")
    y = y.swapaxes(1, 2) if transpose_b else y
    lists = {"a": idx_a, "b": idx_b, "c": idx_c}
    plan, targets = _indexed(
        name, x, lists, {"a": x.shape[0], "b": y.shape[0], "c": size}, x.shape[0]
    )
    slots = f"a:{targets['a']}:a b:dst:b" + ("" if weight is None else " weight:edge:weight")
    shape = (plan.rows(targets["c"]), y.shape[2])
    result: ArrayT = _run(Multiply(name, slots, "c", targets["c"]), plan, shape, x, y, scale)
    return result


def gather_outer(
    a: ArrayT,
    c: ArrayT,
    idx_a: Any = None,
    idx_b: Any = None,
    idx_c: Any = None,
    *,
    weight: ArrayT | None = None,
    size: int | None = None,
) -> ArrayT:
    """Adds `weight[i] * outer(a[idx_a[i]], c[idx_c[i]])` to matrix `idx_b[i]` of `size` matrices.

    This is the gradient of `gather_mm` by its matrices.

    >>> import numpy as np
    >>> gather_outer(np.array([[1.0], [2.0]]), np.array([[3.0], [4.0]]), idx_b=[1, 1]).ravel()
    array([ 0., 11.])
    """
    name = "gather_outer"
    x, y, scale = _adopted(name, {"a": 2, "c": 2, "weight": 1}, a, c, weight)
    lists = {"a": idx_a, "b": idx_b, "c": idx_c}
    plan, targets = _indexed(
        name, x, lists, {"a": x.shape[0], "b": size, "c": y.shape[0]}, x.shape[0]
    )
    slots = f"a:{targets['a']}:a c:{targets['c']}:c" + (
        "" if weight is None else " weight:edge:weight"
    )
    shape = (plan.sizes[1], x.shape[1], y.shape[1])
    result: ArrayT = _run(Multiply(name, slots, "b", "dst"), plan, shape, x, y, scale)
    return result
