"""Generated code links on other systems than this one, wherever it is put, and is freed."""

import ctypes
import re
import sys
from math import atan2, cos, erfc, exp, hypot, log, log1p, sin, sqrt, tan
from pathlib import Path

import llvmlite.binding as llvm
import pytest
from language.harness import Bound, asking

from gramc import GramcError
from gramc.compiler import pipeline
from gramc.compiler.llvm import jit
from gramc.runtime.sampler import ENUMERATOR, PATHS

# Each expression reaches the maths library, or tempts LLVM to call it.
MATHS = asking(
    [
        "sin(x) + cos(x) + tan(x) + atan2(x, 2) + hypot(x, 2) + erfc(x)",
        "exp(x) + log(x) + log1p(x) + sqrt(x) + x % 3",
        "round(x) + floor(x) + ceil(x) + trunc(x)",
        "x ^ x + 2.0 ^ x + 10.0 ^ x + 2.0 ^ n + x ^ 0.5 + x ^ (1 / 3)",
        "len(repeat(0, n) ++ [n // 7])",
    ],
    "",
    ["x: Real", "n: Int"],
)

LABEL = re.compile(r"^([\w.]+):", re.MULTILINE)
APPLE_SILICON = jit.Processor("arm64-apple-darwin23.0.0", "apple-m1", "")
FAR_AWAY = 0x7123_4567_89AB_CDE0
needs_mach_o = pytest.mark.skipif(sys.platform == "win32", reason="llvmlite's JIT writes ELF there")


def compile_for(processor, monkeypatch):
    llvm.initialize_all_targets()
    llvm.initialize_all_asmprinters()
    monkeypatch.setattr(jit, "processor", lambda: processor)


def assembly_for(processor, monkeypatch):
    compile_for(processor, monkeypatch)
    return pipeline.emit(MATHS, "maths.gram", None, "asm")


def signed(bits, width):
    return (bits & (1 << width) - 1) - ((bits >> width - 1 & 1) << width)


def first_callee(address):
    """Where the arm64 code at `address` first goes."""
    registers = {}
    for at in range(address, address + 40, 4):
        word = ctypes.c_uint32.from_address(at).value
        target, source = word & 31, word >> 5 & 31
        if word & 0x9F000000 == 0x90000000:  # adrp
            pages = signed((word >> 5 & 0x7FFFF) << 2 | word >> 29 & 3, 21)
            registers[target] = (at & -4096) + 4096 * pages
        elif word & 0xFFC00000 == 0xF9400000:  # ldr
            slot = registers[source] + 8 * (word >> 10 & 0xFFF)
            registers[target] = ctypes.c_uint64.from_address(slot).value
        elif word & 0xFFDFFC1F == 0xD61F0000:  # br and blr
            return registers[source]
        elif word & 0x7C000000 == 0x14000000:  # b and bl
            return at + 4 * signed(word, 26)
    return None


@needs_mach_o
def test_linked_code_for_apple_silicon_reaches_a_distant_library_and_another_object(monkeypatch):
    def calling(name, callee):
        ir = f"""declare double @{callee}(double)
        define double @gramc_{name}(double %x) nounwind {{
          %y = call double @{callee}(double %x)
          %z = fadd double %y, 0.1
          ret double %z
        }}"""
        return jit.object_code(ir, has_long_loops=False)

    compile_for(APPLE_SILICON, monkeypatch)
    for name in ("distant_log", "_distant_log", "_log"):  # LLVM drops the `_` only on macOS
        llvm.add_symbol(name, FAR_AWAY)
    objects = calling("inner", "distant_log"), calling("outer", "gramc_inner")
    assert objects[0].startswith(bytes.fromhex("cffaedfe0c000001"))  # Mach-O for arm64
    library = jit.Library(objects, ["inner", "outer"])
    assert first_callee(library.address("inner")) == FAR_AWAY
    assert first_callee(library.address("outer")) == library.address("inner")


@needs_mach_o
def test_a_model_for_apple_silicon_links_and_has_no_short_branch_to_the_maths_library(monkeypatch):
    text = assembly_for(APPLE_SILICON, monkeypatch)
    called = set(re.findall(r"([\w.]+)@GOTPAGE\b", text)) - set(LABEL.findall(text))
    assert {"_hypot", "_pow", "_sin"} <= called
    assert set(re.findall(r"\bbl?\s+(_[\w.]+)", text)) <= set(LABEL.findall(text))

    for name in [*jit.WINDOWS_FUNCTIONS, "bzero", "memset_pattern16"]:  # the last two are Apple's
        llvm.add_symbol(f"_{name}", FAR_AWAY)
    parts = (
        pipeline.compile_model(MATHS, "m.gram", None).native,
        pipeline.compile_library(ENUMERATOR),
        pipeline.compile_library(PATHS),
    )
    names = [name for part in parts for name in part.entries]
    assert all(map(jit.Library([part.code for part in parts], names).address, names))


def test_windows_is_asked_for_every_function_that_code_for_its_oldest_processor_calls(monkeypatch):
    text = assembly_for(jit.Processor("x86_64-pc-windows-msvc-elf", "x86-64", ""), monkeypatch)
    used = set(re.findall(r"movabsq\s+\$([A-Za-z_]\w*),", text))
    called = used - set(LABEL.findall(text))
    assert {"pow", "roundeven"} <= called <= jit.WINDOWS_FUNCTIONS.keys()


def test_the_small_code_model_reaches_all_outside_its_object_through_a_table(monkeypatch):
    text = assembly_for(jit.Processor("x86_64-unknown-linux-gnu", "x86-64", ""), monkeypatch)
    assert "floor@GOTPCREL" in text
    assert "hypot@GOTPCREL" in text
    assert "@PLT" not in text
    assert ".weak" not in text


def test_a_function_that_the_system_lacks_is_an_error_before_any_code_runs():
    ir = "declare void @absent()\ndefine void @gramc_f() {\n call void @absent()\n ret void\n}\n"
    with pytest.raises(GramcError, match="C library lacks"):
        jit.Library([jit.object_code(ir, has_long_loops=False)], ["f"])


def test_the_maths_library_gives_the_same_answers_everywhere():
    x, answers = 2.5, Bound(MATHS, [(2.5, 3)]).answers()
    expected = [
        sin(x) + cos(x) + tan(x) + atan2(x, 2) + hypot(x, 2) + erfc(x),
        exp(x) + log(x) + log1p(x) + sqrt(x) + x,
        2 + 2 + 3 + 2,
        x**x + 2**x + 10**x + 8 + x**0.5 + x ** (1 / 3),
        4,
    ]
    assert [answers[0, f"q{n}"][0] for n in range(5)] == pytest.approx(expected, rel=1e-12)


@pytest.mark.skipif(sys.platform != "linux", reason="reads the process's map of its memory")
def test_code_is_unmapped_with_the_last_reference_to_it():
    def is_executable(address):
        lines = Path("/proc/self/maps").read_text().splitlines()
        spans = (line.split()[0].split("-") for line in lines if line.split()[1][:3] == "r-x")
        return any(int(low, 16) <= address < int(high, 16) for low, high in spans)

    code = jit.object_code("define i64 @gramc_one() { ret i64 1 }\n", has_long_loops=False)
    library = jit.Library([code], ["one"])
    address = library.address("one")
    assert is_executable(address)
    del library
    assert not is_executable(address)
