"""Which strategy serves many regions, or an extended array."""

from codegen.ir.many import Many
from codegen.ir.regions import Extension, Region
from codegen.ir.view import View
from codegen.targets.cuda.copy.select import plan_copy
from codegen.targets.cuda.launch import CudaProgram


def plan_regions(program: CudaProgram, regions: Many[Region]) -> None:
    for region in regions:
        plan_copy(program, region.dst, region.src)


def plan_extension(
    program: CudaProgram, out: View, x: View, extension: Extension
) -> None:
    raise NotImplementedError("no kernel extends an array")
