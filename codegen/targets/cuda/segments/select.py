"""Which strategy reduces segments."""

from codegen.ir.segments import Segments
from codegen.ir.view import View
from codegen.targets.cuda.launch import CudaProgram


def plan_segments(program: CudaProgram, out: View, x: View, segments: Segments) -> None:
    raise NotImplementedError("no kernel reduces segments")
