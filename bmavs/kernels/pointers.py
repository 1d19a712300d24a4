"""Pass a named tuple between kernels as one pointer.

Numba passes a tuple by value, at about eight words for each array in it. For the records here
that takes longer than the work of most calls.
"""

from typing import Any

from numba.core import cgutils, types
from numba.core.typing.templates import AttributeTemplate
from numba.extending import (
    infer_getattr,
    intrinsic,
    lower_getattr_generic,
    models,
    register_model,
)


class _Reference(types.Type):
    def __init__(self, record: Any) -> None:
        self.record = record
        super().__init__(name=f"bmavs_reference({record})")


@register_model(_Reference)
class _ReferenceModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: Any) -> None:
        target = manager.lookup(numba_type.record).get_value_type()
        super().__init__(manager, numba_type, target.as_pointer())


@infer_getattr
class _Fields(AttributeTemplate):
    key = _Reference

    def generic_resolve(self, reference: Any, name: str) -> Any:
        return dict(zip(reference.record.fields, reference.record, strict=True)).get(name)


@lower_getattr_generic(_Reference)
def _load_field(context: Any, builder: Any, reference: Any, pointer: Any, name: str) -> Any:
    place = reference.record.fields.index(name)
    return builder.load(cgutils.gep_inbounds(builder, pointer, 0, place))


@intrinsic
def by_reference(typing: Any, record: Any) -> Any:
    """A stand-in with the same fields, valid until the calling kernel returns."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return cgutils.alloca_once_value(builder, values[0])

    return _Reference(record)(record), emit
