"""The C++ of a Python kernel, as a learner edited it. It runs as any other C++ does."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from ..algebra.errors import CuteError
from ..language.checked_kernel import CheckedKernel
from ..language.cpp import Translation, translate
from ..language.values import Storage
from ..machine.lanes import Geometry
from ..ptx.ptx_workload import PtxKernel
from ..tensors.pointers import Pointer
from .edited_source import clean_source
from .ptx_job import CppJob, Memory


@dataclass(kw_only=True)
class EditedJob(CppJob):
    translation: Translation

    @cached_property
    def kernel(self) -> PtxKernel:
        kernel, expected = super().kernel, self.translation.parameters
        signature = re.search(rf"\.entry {kernel.entry}\(([^)]*)\)", kernel.ptx)
        widths = re.findall(r"\.param \.\w(\d+)", signature[1]) if signature else None
        if widths != ["32" if p.cpp_type == "int" else "64" for p in expected]:
            listed = ", ".join(f"{p.cpp_type} {p.name}" for p in expected)
            raise CuteError(
                "The edited C++ no longer has the function that the launch calls.",
                fix=f'Keep extern "C" __global__ void {kernel.entry}({listed}).',
            )
        return kernel


def edited_job(
    checked: CheckedKernel, args: Sequence[object], geometry: Geometry, shared: int, source: str
) -> EditedJob:
    """The block gets the Python kernel's shared memory, unless `shared` says otherwise."""
    translation = translate(checked)
    memory = Memory.of(dict(zip(checked.program.parameters, args, strict=True)))

    def owner(value: Pointer | int) -> str:
        storage = value.allocation if isinstance(value, Pointer) else None
        return storage.name if isinstance(storage, Storage) else ""

    return EditedJob(
        name=checked.program.name,
        memory=memory,
        pieces=[[memory.piece(owner(p.value), p.value)] for p in translation.parameters],
        geometry=geometry,
        shared=shared or checked.shared_bytes,
        source=clean_source(source),
        entry_name=translation.entry,
        translation=translation,
    )
