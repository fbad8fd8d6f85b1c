"""Which copy strategy serves a pair of layouts."""

from codegen.ir import dtypes
from codegen.ir.scaling import Scaling
from codegen.ir.target import Primitive
from codegen.ir.view import View
from codegen.layout.axes import LINE_BYTES, Pairing
from codegen.layout.planes import find_planes
from codegen.targets.cuda.copy.any_cast import plan_any_cast
from codegen.targets.cuda.copy.base import COPIES, OFFERS, CopyJob
from codegen.targets.cuda.copy.costs import TOLLS, Conditions, cost_of, least_cost
from codegen.targets.cuda.copy.strided import plan_strided
from codegen.targets.cuda.launch import (
    CudaProgram,
    NotBuiltError,
    check_served,
)

# An offer is taken at once if it is the best so far and this close to a plain copy,
# since planning on would take the host longer than it can save.
HASTE_PERCENT = 5
HASTE_CYCLES = 900  # for each offer that was made
NO_OFFER = 1 << 62


def plan_copy(program: CudaProgram, dst: View, src: View) -> None:
    """Copy, casting if need be. The views have one shape and do not overlap."""
    if dst.size:
        _plan_pairing(program, Pairing.of(dst, src))


def plan_scaled_copy(
    program: CudaProgram, dst: View, src: View, scaling: Scaling
) -> None:
    if dst.size:
        _plan_pairing(program, Pairing.scaled(dst, src, scaling))


def _plan_pairing(program: CudaProgram, pairing: Pairing) -> None:
    if not pairing.converts:
        check_served(program, Primitive.COPY, pairing.dst_type)
    if try_copy(program, pairing):
        return
    if pairing.converts:
        raise NotBuiltError(
            f"no kernel was built that converts {pairing.src_type} to"
            f" {pairing.dst_type} in {len(pairing.axes)} merged axes; generate the"
            f" library with --op {program.op}, that --rank and no narrower filter"
        )
    raise NotBuiltError(
        f"no kernel was built for this {program.op} of {pairing.dst_type} with"
        f" {len(pairing.axes)} merged axes; generate the library with that --rank and"
        " no narrower filter"
    )


def try_copy(program: CudaProgram, pairing: Pairing) -> bool:
    program.notes.append(_merged_axes_note(pairing))
    if not pairing.converts:
        return _try_typed_copy(program, pairing)
    least = program.target.typed_cast_from_bytes
    if pairing.factors:
        least = program.target.typed_scaling_from_bytes
    if pairing.dst_bytes < least:
        program.notes.append("too small to compile a kernel for")
    elif _try_typed_copy(program, pairing):
        return True
    return plan_any_cast(program, pairing)


def _try_typed_copy(program: CudaProgram, pairing: Pairing) -> bool:
    """With a kernel that is compiled for these dtypes, or for their size."""
    program.notes.append(pairing.why_vec_size())
    is_large = pairing.dst_bytes >= program.target.tuned_from_bytes
    if not program.target.prefers("tuning", is_large):
        program.notes.append("too small for a tuned kernel to pay off")
        return plan_strided(program, pairing)
    job = _job_to_tune(program, pairing)
    return _try_cheapest(program, job) if job else plan_strided(program, pairing)


def _try_cheapest(program: CudaProgram, job: CopyJob) -> bool:
    """Or the next cheapest whose kernel is built."""
    conditions = Conditions.of(program.target, job.items)
    least = least_cost(conditions, job.items)
    enough = least * (100 + HASTE_PERCENT) // 100
    has_haste = program.target.prefers("haste", True)
    costs: list[int] = []
    for offer_for in OFFERS:
        offer = offer_for(program, job)
        if not offer:
            costs.append(NO_OFFER)
            continue
        cost = cost_of(conditions, offer, TOLLS)
        program.notes.append(_offer_note(offer.strategy, cost, least))
        enough += conditions.waiting(HASTE_CYCLES)
        is_enough = has_haste and cost <= min([enough, *costs])
        if program.target.prefers(offer.strategy, False) or is_enough:
            if _accept(program, job, len(costs)):
                return True
            cost = NO_OFFER
        costs.append(cost)
    for number in sorted(range(len(costs)), key=lambda n: costs[n]):
        if costs[number] < NO_OFFER and _accept(program, job, number):
            return True
    return False


def _accept(program: CudaProgram, job: CopyJob, number: int) -> bool:
    for plan in COPIES:
        if not number:
            return plan(program, job)
        number -= 1
    return False


def _offer_note(strategy: str, cost: int, least: int) -> str:
    return f"{strategy} would take {cost / least:.2f} times as long as a plain copy"


def _merged_axes_note(pairing: Pairing) -> str:
    extents = " x ".join(str(axis.extent) for axis in reversed(pairing.axes))
    return f"merged axes, in the destination's order: {extents}"


def _job_to_tune(program: CudaProgram, pairing: Pairing) -> CopyJob | None:
    """None where the general kernel is as good as any, or the only one."""
    vec_size, inner = pairing.vec_size(), pairing.axes[0]
    moves_lines = (
        pairing.has_contiguous_rows
        and vec_size * max(pairing.dst_size, pairing.src_size) == 16
        and inner.extent * min(inner.dst, inner.src) >= LINE_BYTES
        and not pairing.splits_sectors
    )
    if not program.target.prefers("tuning", not moves_lines):
        return None
    items = _with_rows_as_items(pairing, vec_size)
    if items.axes[0].dst != items.dst_size:
        return None
    return CopyJob(pairing, items, find_planes(items))


def _with_rows_as_items(pairing: Pairing, vec_size: int) -> Pairing:
    """Treat a row that is one aligned word, such as an RGBA pixel, as an item."""
    inner, outer = pairing.axes[0], pairing.axes[1:]
    if pairing.converts or inner.extent != vec_size or vec_size == 1 or not outer:
        return pairing
    item = dtypes.OF_SIZE[vec_size * inner.dst]
    return Pairing(item, item, pairing.dst, pairing.src, outer)
