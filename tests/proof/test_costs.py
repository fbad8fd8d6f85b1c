"""The costs that choose among the strategies."""

import itertools
import random

import numpy as np
import pytest

import codegen
from codegen.ir import dtypes
from codegen.ir.view import View
from codegen.layout.axes import Pairing
from codegen.layout.touched import touched_by
from codegen.targets.cuda.scatter.pools import POOL_THREADS, pool_bands
from codegen.targets.cuda.target import CudaTarget
from tests.proof.devices import HostRecorder


def strategy_of(x, dtype=None, **figures):
    backend = HostRecorder(None, CudaTarget(**figures))
    (launch,) = codegen.explain("contiguous", x, dtype, backend=backend)["launches"]
    return launch["strategy"]


def permuted(shape, order, dtype):
    return np.empty(shape, dtype).transpose(order)


# On an H100, every other strategy took at least 1.1 times as long.
@pytest.mark.parametrize(
    "x, dtype, fastest",
    [
        (permuted((13, 49, 24, 9, 48, 15), (4, 1, 0, 2, 5, 3), "f2"), None, "bricks"),
        (permuted((216742, 15, 9, 7), (3, 1, 0, 2), "u1"), None, "bricks"),
        (permuted((7387, 7, 4, 768), (0, 3, 1, 2), "u1"), None, "bricks"),
        (np.empty((5623058, 6, 8), "u1")[::-1, :, :-1], None, "bricks"),
        (permuted((740, 48, 14, 512), (2, 0, 3, 1), "u1"), None, "transpose"),
        (permuted((67295, 1024), (1, 0), "f2"), "float32", "transpose"),
        (np.empty((4398517, 48), "u1")[:, ::-1], None, "channels"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_clear_winner_is_chosen(x, dtype, fastest):
    assert strategy_of(x, dtype) == fastest


def first_launch(op, *args, **options):
    call = codegen.explain(
        op, *args, backend=HostRecorder(None, CudaTarget()), **options
    )
    return call.call.program.launches[0]


def test_a_large_source_is_read_once_though_its_rows_are_single_words():
    x = np.empty((9934, 96, 9, 2), "u1")
    launch = first_launch("tile", x, (5, 1, 1, 4))
    assert (launch.spec.strategy, launch.fields["copies"]) == ("strided", 5)


def test_a_small_transposed_source_leaves_no_thread_to_loop_over_its_repeats():
    x = np.broadcast_to(np.empty((81, 1440), "u1").T, (18_000, 1440, 81))
    assert first_launch("contiguous", x).fields.get("copies", 1) == 1


def test_short_rows_of_bytes_between_small_gaps_are_not_written_in_fragments():
    dst = np.empty((3676550, 2, 52), "u1")[::2, :, 1:-6]
    assert first_launch("copy", dst, np.empty_like(dst)).spec.strategy == "strided"


def test_long_rows_between_small_gaps_have_their_ends_prefetched():
    dst = np.empty((300, 302, 302), "f8")[1:-1, 1:-1, 1:-1]
    launch = first_launch("copy", dst, np.empty(dst.shape))
    assert launch.fields["runs"]["prefetches"]


# On an H100, the other answer took at least 1.1 times as long.
@pytest.mark.parametrize(
    "shape, dtype, window, prefetches",
    [
        ((553333, 7, 3, 15), "f2", np.s_[:, :, :-1, :-1], True),
        ((229693, 5, 24, 7), "f2", np.s_[:, ::2, :, ::2], True),
        ((22290, 9, 133, 6), "f2", np.s_[:, :, 8:-6, 1:-1], True),
        ((9344151, 8), "f4", np.s_[::2, ::2], False),
    ],
)
def test_small_pieces_prefetch_only_lines_that_they_mostly_need(
    shape, dtype, window, prefetches
):
    launch = first_launch("copy", np.empty(shape, dtype)[window], 7)
    assert launch.fields["runs"]["prefetches"] == prefetches
    assert launch.spec.is_brief != prefetches


@pytest.mark.parametrize(
    "shape, dtype, window, spares_lines",
    [
        ((2235325, 80), "f2", np.s_[::2, 5:-2], True),
        ((3000000, 68), "u1", np.s_[:, 1:-2], False),
        ((1000000, 64), "f4", np.s_[:, 8:-5], True),
    ],
)
def test_a_fill_asks_for_single_sectors_where_it_has_time(
    shape, dtype, window, spares_lines
):
    launch = first_launch("copy", np.empty(shape, dtype)[window], 7)
    assert launch.spec.word_bytes == 4
    assert launch.fields["runs"]["spares_lines"] == spares_lines


def test_short_ragged_rows_write_each_end_in_one_store():
    dst = np.empty((3703021, 48), "f2")[::2, 1:-1]
    launch = first_launch("copy", dst, np.empty_like(dst))
    assert (launch.spec.strategy, launch.fields["row_bytes"]) == ("strided", 92)


@pytest.mark.parametrize("rows, is_brief", [(843681, True), (8436, False)])
def test_short_stretches_between_long_gaps_are_not_prefetched(rows, is_brief):
    dst = np.empty((rows, 3, 3, 7), "f4")[:, 1:-1, ::2]
    launch = first_launch("copy", dst, np.empty_like(dst))
    assert (launch.fields["prefetches"], launch.spec.is_brief) == (False, is_brief)


@pytest.mark.parametrize(
    "shape, order, has_wide_gaps",
    [
        ((64, 44375, 7, 13), (1, 2, 0, 3), True),  # a brick's rows are 31 words long
        ((60598, 36, 93), (0, 2, 1), True),
        ((60598, 36, 91), (0, 2, 1), False),
    ],
)
def test_bricks_spread_multiples_of_31_over_the_banks(shape, order, has_wide_gaps):
    launch = first_launch("contiguous", np.empty(shape, "u1").transpose(order))
    assert launch.fields["has_wide_gaps"] == has_wide_gaps


def test_rows_of_whole_sectors_may_still_start_inside_one():
    dst = np.empty((1131798, 4, 10), "f8")[:, 1:-1]
    launch = first_launch("copy", dst, np.empty_like(dst))
    assert launch.fields["prefetches"] and launch.fields["row_bytes"] == 160


def test_bricks_with_short_ragged_runs_stay_in_step():
    x = np.empty((7539, 9, 9, 157, 2), "u1").transpose(2, 3, 0, 4, 1)
    launch = first_launch("contiguous", x, "float16")
    assert (launch.spec.strategy, launch.fields["turns"]) == ("bricks", 11)


def test_three_wide_rows_are_room_enough_to_protect_hot_ones():
    x, updates = np.empty((5212, 768)), np.empty((38422, 768))
    launch = first_launch(
        "scatter_nd_add", x, np.empty((38422, 1), "i8"), updates, out=x, bounds="defer"
    )
    assert launch.spec.strategy == "hot"


def test_bricks_of_a_tile_share_their_loads():
    launch = first_launch("tile", np.empty((13079, 96, 9), "u1"), (4, 4, 2))
    assert (launch.spec.strategy, launch.fields["repeats"]) == ("bricks", True)


@pytest.mark.parametrize(
    "shape, rows, band_bytes",
    [
        ((128_000, 2048), 32_768, 512),
        ((100_000, 256), 1_000_000, 128),
        ((4000, 256), 1_000_000, 1024),  # x stays in L2
        ((42_000, 200), 230_000, 800),  # halves of a row would share sectors
    ],
)
def test_a_gather_takes_bands_where_they_spare_dram(shape, rows, band_bytes):
    launch = first_launch("gather_nd", np.empty(shape, "f4"), np.empty((rows, 1), "i8"))
    assert 16 * launch.fields["band_words"]["value"] == band_bytes


def scatter_launch(shape, rows, **figures):
    x, indices = np.empty(shape, "f4"), np.empty((rows, 1), "i8")
    updates = np.empty((rows, *shape[1:]), "f4")
    backend = HostRecorder(None, CudaTarget(**figures))
    options = {"out": x, "bounds": "defer", "backend": backend}
    call = codegen.explain("scatter_nd_add", x, indices, updates, **options).call
    return call.program.launches[0]


@pytest.mark.parametrize(
    "shape, rows, strategy",
    [
        ((32_083, 1), 18_000_000, "private"),
        ((46_907, 1), 18_000_000, "hot"),  # it fits, but the copies of hot rows do not
        ((326, 64), 980_000, "private"),
        ((4, 8192), 40_000, "private"),  # in bands, since a row has too many words
        ((79, 768), 58_134, "private"),  # in bands, since it does not fit
        ((25_274, 16), 2_566_099, "hot"),  # bands of one item would be far slower
        ((200_000, 128), 4_000_000, "keys"),
        ((262_144, 64), 2_097_152, "hot"),  # a sort would lose more on sorted rows
        ((50_000, 768), 80_000, "hot"),  # a hot row would hold up each band in turn
        ((128_000, 1024), 65_536, "hot"),  # 2% slower on even rows, and safe on skewed
        ((128_000, 4096), 32_768, "atomic"),  # blocks have no room for such rows
        ((789_095, 1), 282_562, "atomic"),  # a search for hot rows would add a third
        ((100_000, 64), 4096, "atomic"),
    ],
)
def test_a_scatter_takes_the_cheapest_strategy(shape, rows, strategy):
    assert scatter_launch(shape, rows).spec.strategy == strategy


@pytest.mark.parametrize("shared_kib, block_kib", [(64, 64), (100, 99), (228, 227)])
def test_a_pool_fits_its_gpu_and_protects_hot_targets(shared_kib, block_kib):
    pools = []
    for targets in range(500, 60_000, 1500):
        launch = scatter_launch((targets, 1), 9_000_000, shared_bytes=shared_kib << 10)
        if launch.spec.strategy == "private":
            pools.append(launch.pool_bytes)
            assert launch.fields["copies"] >= 8 or launch.fields["most_hot"] >= 4
    assert block_kib << 9 < max(pools) <= block_kib << 10


@pytest.mark.parametrize("multiprocessors", [1, 20, 132])
def test_bands_in_pools_cover_a_row_and_fit_the_gpu(multiprocessors):
    target, rng = CudaTarget(multiprocessors=multiprocessors), random.Random(0)
    found = 0
    for _ in range(2000):
        targets, words = int(1e5 ** rng.random()), int(1e4 ** rng.random())
        word, cell = rng.choice([(2, 4), (4, 4), (8, 8), (16, 16), (16, 32)])
        if bands := pool_bands(target, targets, words, word, cell):
            found += 1
            assert (bands.bands - 1) * bands.words < words <= bands.bands * bands.words
            assert 0 < bands.bands * bands.stretches <= multiprocessors
            assert targets * (bands.words * cell + 1) < target.pool_bytes
            assert bands.words <= POOL_THREADS
    assert found > 500


@pytest.mark.parametrize(
    "shape, reps, streams",
    [
        ((38_922, 96), (8, 5), True),
        ((38_922, 96), (2, 1), False),  # the result stays in L2 for its reader
        ((1_000_000, 96), (1, 1), False),  # nothing is read twice
    ],
)
def test_a_large_result_spares_a_source_that_is_read_again(shape, reps, streams):
    assert (
        first_launch("tile", np.empty(shape, "f2"), reps).fields["streams"] == streams
    )


@pytest.mark.parametrize("x_rows, strategy", [(30_000_000, "words"), (18_739, "rows")])
def test_short_rows_that_lie_far_apart_are_loaded_whole(x_rows, strategy):
    x, indices = np.empty((x_rows, 3), "f4"), np.empty((8_000_000, 1), "i4")
    assert first_launch("gather_nd", x, indices).spec.strategy == strategy


def test_a_small_copy_does_not_wait_for_a_tuned_kernel_to_start():
    assert strategy_of(np.empty((256, 256), "f2").T) == "strided"
    assert strategy_of(np.empty((4096, 4096), "f2").T) == "transpose"


def test_instructions_matter_less_where_memory_is_slower():
    x = np.empty((9000, 9001), "f2")[:, 1:]
    assert (strategy_of(x), strategy_of(x, arch=89)) == ("rows", "strided")


@pytest.mark.parametrize("seed", range(40))
def test_touched_bytes_are_near_a_count_of_the_sectors(seed):
    rng = random.Random(seed)
    whole = View.dense([rng.choice((3, 8, 13, 40)) for _ in range(3)], dtypes.FLOAT32)
    src = whole[tuple(slice(None, None, rng.choice((1, 1, -1, 2))) for _ in range(3))]
    src = src.transpose(*rng.sample(range(3), 3))
    pairing = Pairing.of(View.dense(src.shape, src.dtype), src)
    touched = touched_by(pairing, pairing.axes, 64, 32)
    steps = [range(0, a.extent * a.src, a.src) for a in reversed(pairing.axes)]
    places = itertools.islice(itertools.product(*steps), touched.items)
    sectors = {(pairing.src.offset + sum(place)) // 32 for place in places}
    assert len(sectors) / 2 <= touched.nbytes / 32 <= 2 * len(sectors)
