"""Native memory is taken as it is needed, refused with a message, and given back at once."""

import ctypes
import gc
import sys

import pytest
from language.harness import Bound

from gramc import GramcError
from gramc.runtime.native.buffers import Arena, Buffer

GIGABYTE = 1 << 30


@pytest.mark.parametrize("kind", [Arena, Buffer])
def test_more_than_the_system_has_is_refused(kind):
    with pytest.raises(GramcError, match="not enough memory"):
        kind(1 << 60)


@pytest.mark.parametrize("kind", [Arena, Buffer])
def test_address_space_goes_back_without_the_garbage_collector(kind):
    gc.disable()
    try:
        addresses = [kind(GIGABYTE).address for _ in range(50)]
    finally:
        gc.enable()
    assert len(set(addresses)) < 25


def test_lists_from_native_code_and_from_python_fill_most_of_an_arena():
    text = """
    extern fn counted(n: Int) -> List<Int>
    limits { memory = 16, fuel = 10_000_000 }
    data { n: Int }
    model { for row in data {
      let given = counted(row.n)
      let made = map(0..<6, |i| map(given, |x| x + i))
      predict row.total = sum(map(made, |xs| sum(xs)))
    } }
    """
    n = 280_000
    bound = Bound(text, [(n,)], functions={"counted": lambda n: list(range(n))})
    assert bound.answers()[0, "total"] == 6 * sum(range(n)) + 15 * n


@pytest.mark.skipif(sys.platform != "win32", reason="only Windows commits memory before its use")
def test_windows_commits_little_of_an_arena():
    def committed(address):
        region = (ctypes.c_uint64 * 6)()  # MEMORY_BASIC_INFORMATION
        query = ctypes.windll.kernel32.VirtualQuery
        assert query(ctypes.c_void_p(address), region, ctypes.c_size_t(ctypes.sizeof(region)))
        return region[3] if region[4] & 0x1000 else 0

    text = """
    limits { memory = 16_000 }
    data { n: Int }
    model { for row in data { predict row.count = len(repeat(1, row.n)) } }
    """
    bound = Bound(text, [(1000,)])
    assert bound.answers()[0, "count"] == 1000
    assert 8000 <= committed(bound.machine.context.fields.start) <= 2 << 20
