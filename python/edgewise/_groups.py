from typing import Any

from edgewise._arrays import as_index, framework_of, is_tensor, moved, require_rank
from edgewise._plan import Plan, owned_plan


class Groups:
    """An assignment of items to groups, checked once and sorted when first needed.

    Like a `Graph`, it is immutable, owns a copy of its indices, and can be shared and pickled.

    Args:
        index: the int32 or int64 group of each item, in any order.
        size: the number of groups; by default the largest index plus one.

    >>> Groups([2, 0, 2])
    Groups(size=3, num_items=3)
    """

    _plan: Plan

    def __init__(self, index: Any, size: int | None = None) -> None:
        self._own("index", index, size)

    @classmethod
    def from_offsets(cls, offsets: Any) -> "Groups":
        """Group g holds the items from `offsets[g]` up to `offsets[g + 1]`. They start at 0."""
        return _restore("offsets", offsets, None)

    def _own(self, kind: str, array: Any, size: int | None) -> None:
        array = as_index(array, "Groups", kind)
        require_rank("Groups", kind, array, 1)
        self._plan = owned_plan("Groups", kind, kind, (array,), (0, size, 0, None))

    @property
    def size(self) -> int:
        return self._plan.sizes[1]

    @property
    def num_items(self) -> int:
        return self._plan.sizes[3]

    @property
    def device(self) -> Any:
        array = self._plan.indices[0]
        return array.device if is_tensor(array) else "cpu"

    def to(self, device: Any) -> "Groups":
        """The same groups on a PyTorch device."""
        array = moved(self._plan.indices[0], device)
        return (
            self if array is self._plan.indices[0] else _restore(self._plan.kind, array, self.size)
        )

    def __reduce__(self) -> tuple[Any, ...]:
        array = self._plan.indices[0]
        return _restore, (self._plan.kind, framework_of(array).cast(array, "int64"), self.size)

    def __repr__(self) -> str:
        return f"Groups(size={self.size}, num_items={self.num_items})"


# Pickles name this function and hold its arguments, so neither may change.
def _restore(kind: str, array: Any, size: int | None) -> Groups:
    groups = Groups.__new__(Groups)
    groups._own(kind, array, size)
    return groups
