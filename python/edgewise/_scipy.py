"""What the sparse product needs to know of SciPy's matrices. SciPy is imported on first use."""

import functools
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from edgewise._arrays import Array

if TYPE_CHECKING:
    from edgewise._spgemm import Product


@functools.cache
def _blank_like(kind: type) -> Any:
    """An empty CSR array, or matrix if `kind` is one of SciPy's older matrix classes."""
    import scipy.sparse

    is_old = issubclass(kind, scipy.sparse.spmatrix)
    return (scipy.sparse.csr_matrix if is_old else scipy.sparse.csr_array)((1, 1))


@functools.cache
def _name_of(dtype: np.dtype) -> str:
    """NumPy takes microseconds to work it out."""
    return dtype.name


class SciPyKind:
    takes_int32 = True

    def __init__(self, like: Any) -> None:
        self._blank = _blank_like(like.__class__)
        self._format = like.format

    def result_dtype(self, values: Sequence[Array], scalars: Sequence[complex]) -> str:
        # A factor of 1 leaves even a product of booleans as it is.
        return _name_of(np.result_type(*values, *[s for s in scalars if s != 1]))

    def readable(self, values: Array, conjugates: bool) -> Array:
        values = values.conj() if conjugates else values
        return values if values.flags.aligned else values.copy()

    def wants_gradient(self, values: Sequence[Array]) -> bool:
        return False

    def numeric(self, product: "Product", values: Sequence[Array], entries: int) -> Array:
        return product.numeric(values, entries)

    def matrix(self, offsets: Array, indices: Array, values: Array, shape: tuple[int, int]) -> Any:
        # The constructor would scan the arrays and refuses float16, so the matrix is made as
        # unpickling makes it. Old pickles hold SciPy to these names.
        matrix = object.__new__(type(self._blank))
        vars(matrix).update(
            vars(self._blank), _shape=shape, indptr=offsets, indices=indices, data=values
        )
        matrix.has_canonical_format = True
        return matrix if self._format == "csr" else matrix.asformat(self._format)
