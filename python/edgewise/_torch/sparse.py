"""PyTorch's sparse matrices, and the derivatives of their product."""

import functools
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import torch
from torch import Tensor
from torch.autograd import Function

from edgewise._formats import csr_lists, layout_of
from edgewise._torch.state import is_recorded, is_transformed, wants_gradient

if TYPE_CHECKING:
    from edgewise._spgemm import Product

#: The sum of c times the product's values is linear in each of a, b, d and c. Its derivative by one
#: of them is a function of these others.
_INPUTS = {"c": "abd", "a": "bc", "b": "ac", "d": "c"}


def arrays_of(matrix: Tensor, function: str, name: str) -> tuple[str, Tensor, Tensor, Tensor]:
    """The layout, the two index arrays and the values."""
    layout = layout_of(matrix)
    if layout not in ("csr", "csc", "coo") or matrix.ndim != 2 or matrix.dense_dim() != 0:
        raise TypeError(
            f"{function}: {name} must be a 2-D CSR, CSC or COO matrix, "
            f"but has layout {matrix.layout} and shape {list(matrix.shape)}"
        )
    if layout == "csr":
        return layout, matrix.crow_indices(), matrix.col_indices(), matrix.values()
    if layout == "csc":
        return layout, matrix.ccol_indices(), matrix.row_indices(), matrix.values()
    # Only a coalesced matrix has differentiable values.
    matrix = matrix.coalesce() if wants_gradient([matrix]) else matrix
    row, column = matrix._indices()
    return layout, row, column, matrix.values() if matrix.is_coalesced() else matrix._values()


class _Derivative(Function):
    @staticmethod
    def forward(
        ctx: Any, product: "Product", by: str, lengths: dict[str, int], *inputs: Any
    ) -> Any:
        ctx.arguments = product, by, lengths
        ctx.save_for_backward(*inputs)
        if by == "c":
            return product.numeric(inputs, lengths["c"])
        given = dict(zip(_INPUTS[by], inputs, strict=True))
        out = given["c"].new_empty(lengths[by])
        # The plan checks the values of every other operand, read or not.
        unread = given["c"].new_zeros(())
        values = [given.get(n, unread.expand(lengths[n]) if n in lengths else None) for n in "abd"]
        product.native.gradient(
            product.arguments(values), given["c"], "abd".index(by), out, product.context()
        )
        return out

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        product, by, lengths = ctx.arguments
        known = {**dict(zip(_INPUTS[by], ctx.saved_tensors, strict=True)), by: _plain(grad.conj())}
        for name in lengths.keys() - known.keys():
            known[name] = grad.new_zeros(()).expand(lengths[name])
        return (
            None,
            None,
            None,
            *[
                _Derivative.apply(product, name, lengths, *map(known.get, _INPUTS[name])).conj()
                if needed
                else None
                for name, needed in zip(_INPUTS[by], ctx.needs_input_grad[3:], strict=True)
            ],
        )


def _plain(values: Tensor) -> Tensor:
    return values.resolve_conj().resolve_neg()


class _Compressed(Function):
    """Makes a CSR matrix. PyTorch's own constructor makes the gradient dense."""

    @staticmethod
    def forward(ctx: Any, offsets: Tensor, indices: Tensor, values: Tensor, shape: Any) -> Tensor:
        ctx.save_for_backward(offsets, indices)
        return torch.sparse_csr_tensor(offsets, indices, values, shape, check_invariants=False)

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        offsets, indices = ctx.saved_tensors
        if (
            grad.is_sparse_csr
            and grad.crow_indices().equal(offsets)
            and grad.col_indices().equal(indices)
        ):
            return None, None, grad.values(), None
        rows = csr_lists(offsets, indices)[0]
        if grad.layout == torch.strided:
            return None, None, grad[rows, indices], None
        own = _coordinates(rows, indices, torch.zeros_like(rows, dtype=grad.dtype), grad.shape)
        return None, None, grad.to_sparse_coo().coalesce().sparse_mask(own).values(), None


def csr_matrix(offsets: Tensor, indices: Tensor, values: Tensor, shape: tuple[int, int]) -> Tensor:
    matrix: Tensor = _Compressed.apply(offsets, indices, values, shape)
    return matrix


def _coordinates(rows: Tensor, columns: Tensor, values: Tensor, shape: tuple[int, ...]) -> Tensor:
    indices = torch.stack([rows, columns.long()])
    return torch.sparse_coo_tensor(
        indices, values, shape, is_coalesced=True, check_invariants=False
    )


def _require_eager() -> None:
    if is_recorded() or is_transformed():
        raise NotImplementedError("spgemm: tracing, forward mode and torch.func are not supported")


class TorchKind:
    def __init__(self, like: Tensor) -> None:
        _require_eager()
        self._layout = layout_of(like)
        self.takes_int32 = self._layout == "csr" and like.crow_indices().dtype == torch.int32

    def result_dtype(self, values: Sequence[Tensor], scalars: Sequence[complex]) -> str:
        dtype = functools.reduce(torch.promote_types, [v.dtype for v in values])
        for scalar in [s for s in scalars if s != 1]:
            dtype = torch.result_type(torch.empty(0, dtype=dtype), scalar)
        return str(dtype).removeprefix("torch.")

    def readable(self, values: Tensor, conjugates: bool) -> Tensor:
        _require_eager()
        return _plain(values.conj() if conjugates else values)

    def wants_gradient(self, values: Sequence[Any]) -> bool:
        return wants_gradient([v for v in values if v is not None])

    def numeric(self, product: "Product", values: Sequence[Any], entries: int) -> Any:
        lengths = {name: len(v) for name, v in zip("abd", values, strict=True) if v is not None}
        return _Derivative.apply(product, "c", {**lengths, "c": entries}, *values)

    def matrix(
        self, offsets: Tensor, indices: Tensor, values: Tensor, shape: tuple[int, int]
    ) -> Any:
        if self._layout == "coo":
            return _coordinates(csr_lists(offsets, indices)[0], indices, values, shape)
        matrix = csr_matrix(offsets, indices, values, shape)
        return matrix if self._layout == "csr" else matrix.to_sparse_csc()
