"""The script that measures the verifier."""

import json

from codegen.emit.templates import include_dir, templates_dir
from codegen.ir.matrix import Matrix
from codegen.ops.registry import kernels_of
from scripts.mutate.kernels import kernels_for
from scripts.mutate.mutants import all_mutants, mutants_of, sample
from scripts.mutate.reach import lines_of_kernels
from scripts.mutate.report import read_equivalents, summary
from scripts.mutate.trial import CAUGHT, SURVIVED, UNCOMPILED, Verdict
from tests.commands import ROOT, files_in, python


def changes(text, file="a.h"):
    return {(mutant.kind, mutant.after.strip()) for mutant in mutants_of(file, text)}


def test_each_rule():
    assert changes("  if (a < b) f(lesser<T>(g(a, b), n - 1));\n  __syncwarp();") == {
        ("bound", "if (a <= b) f(lesser<T>(g(a, b), n - 1));"),
        ("operator", "if (a < b) f(lesser<T>(g(a, b), n + 1));"),
        ("constant", "if (a < b) f(lesser<T>(g(a, b), n - 0));"),
        ("constant", "if (a < b) f(lesser<T>(g(a, b), n - 2));"),
        ("guard", "if (true) f(lesser<T>(g(a, b), n - 1));"),
        ("guard", "if (false) f(lesser<T>(g(a, b), n - 1));"),
        ("tail", "if (a < b) f((g(a, b)));"),
        ("barrier", ";"),
    }
    assert changes("  f(a);\n  int b(a);") == {("statement", ";")}


def test_comments_jinja_and_gpu_lines_are_left_alone():
    text = """
// a + b
{% if n > 1 %}
int a[{{ n - 1 }}];
{{ entry(spec,
         kBytes=n * 2) }}
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800
return a * b;
#else
return a / b;
#endif"""
    assert changes(text, "a.j2") == {("operator", "return a * b;")}


def test_the_seed_decides_the_sample():
    mutants = all_mutants(templates_dir())
    assert len({mutant.name for mutant in mutants}) == len(mutants)
    assert not any("shim" in mutant.file for mutant in mutants)
    assert sample(mutants, 50, 1) == sample(mutants[::-1], 50, 1)
    assert sample(mutants, 50, 1) != sample(mutants, 50, 2)


def test_only_a_survivor_is_set_aside():
    mutants = list(mutants_of("a.h", "int a = 1 + 2;"))
    outcomes = CAUGHT, CAUGHT, SURVIVED, SURVIVED, UNCOMPILED
    verdicts = dict(zip(mutants, map(Verdict, outcomes), strict=True))
    printed = "\n".join(summary(verdicts, {m.name: "why" for m in mutants[1:3]}))
    assert f"{mutants[1].name} is listed as equivalent, but was caught" in printed
    assert f"{mutants[3].name} survived" in printed
    assert "Caught 2 of 4 mutants that compile:" in printed
    assert "Caught 2 of 3 mutants that compile and" in printed


def test_the_command(tmp_path):
    outcomes = {
        "p.runs.slots - 2": CAUGHT,
        "if (false) prepare_run_edge": SURVIVED,
        "dst - tile.dst": CAUGHT,
    }
    expected = {
        mutant.name: outcome
        for mutant in all_mutants(templates_dir(), "^copy_rows|ascend/fill_rows")
        for text, outcome in outcomes.items()
        if text in mutant.after
    }
    before, log = files_in(ROOT / "templates"), tmp_path / "log.jsonl"
    options = "--only", "|".join(expected), "--kernels", 1, "--log", log
    printed = python("-m", "scripts.mutate", *options, cwd=tmp_path)
    entries = map(json.loads, log.read_text().splitlines())
    assert {entry["name"]: entry["outcome"] for entry in entries} == expected
    assert "Caught 2 of 3 mutants that compile:" in printed
    assert files_in(ROOT / "templates") == before


def test_a_draw_can_be_listed_without_running_it(tmp_path):
    options = "--seed", 3, "--count", 2, "--only", "float8", "--list"
    printed = python("-m", "scripts.mutate", *options, cwd=tmp_path)
    for mutant in sample(all_mutants(templates_dir(), "float8"), 2, 3):
        assert mutant.name in printed and f"+ {mutant.after.strip()}" in printed
    assert "Caught" not in printed


def test_a_hang_a_crash_and_a_compile_error(tmp_path):
    program = """
from dataclasses import replace
from codegen.emit.templates import templates_dir
from scripts.mutate import kernels, mutants, trial

trial.HANG_SECONDS = 0.5
mutant = mutants.all_mutants(templates_dir(), "^copy_rows")[0]
for text in ("for (volatile int i = 0; !i;);", "__builtin_trap();", "?"):
    broken = replace(mutant, after=text + mutant.before)
    outcome, _, symptom = trial.run_trial(broken, [kernels.kernels_for(broken, 1)])
    print(outcome, symptom.partition(":")[0])
"""
    printed = python("-c", program, cwd=tmp_path).splitlines()
    assert printed == ["caught hang", "caught crash", "did not compile "]


def test_a_header_line_leads_to_the_kernels_that_hold_it():
    matrix = Matrix(("copy",), ("cuda",), (1, 2), (16,), tiling_keys=("strided",))
    specs = [k.spec for k in kernels_of(matrix) if k.spec.offset_bits == 32]
    text = (include_dir() / "stridegen" / "axes.h").read_text()
    number = text[: text.index("const Count quotient")].count("\n") + 1
    lines = lines_of_kernels(specs)
    # One axis needs no division.
    assert [spec.rank for spec in specs if f"axes.h:{number}" in lines[spec]] == [2]


def test_a_branch_of_a_body_leads_to_the_kernels_that_take_it():
    mutants = all_mutants(templates_dir(), "copy_transpose")
    mutant = next(m for m in mutants if "straddle(low, high" in m.before)
    assert {spec.aligned for spec in kernels_for(mutant, 24)} == {"neither"}


def test_an_ascend_macro_leads_to_its_users():
    mutant = next(
        m
        for m in all_mutants(templates_dir(), "ascend/lookup.j2")
        if "offset -= Clamp" in m.after
    )
    specs = kernels_for(mutant, 3)
    assert {spec.template for spec in specs} == {
        f"ascend/{name}.j2"
        for name in ("gather_simt", "scatter_simt", "scatter_ordered")
    }


def test_every_equivalent_names_a_mutant():
    names = {mutant.name for mutant in all_mutants(templates_dir())}
    assert read_equivalents().keys() - names == set()
