"""Native memory is taken as it is needed, refused with a message, and given back at once."""

import ctypes
import gc
import sys

import pytest
from language.harness import Bound

from gramc import GramcError
from gramc.runtime.binding.buffers import Arena, Buffer

GIGABYTE = 1 << 30
COMMITTED, FREE = 0x1000, 0x10000
on_windows = pytest.mark.skipif(sys.platform != "win32", reason="only Windows commits on request")


def windows_region(address):
    """The size and the state of the run of like pages at `address`."""
    region = (ctypes.c_uint64 * 6)()  # MEMORY_BASIC_INFORMATION
    query = ctypes.windll.kernel32.VirtualQuery
    assert query(ctypes.c_void_p(address), region, ctypes.c_size_t(ctypes.sizeof(region)))
    return region[3], region[4] & 0xFFFFFFFF


def is_mapped(address):
    if sys.platform == "win32":
        return windows_region(address)[1] != FREE
    return ctypes.CDLL(None).msync(ctypes.c_void_p(address), ctypes.c_size_t(1), 1) == 0


@pytest.mark.parametrize("kind", [Arena, Buffer], ids=["arena", "buffer"])
def test_more_than_the_system_has_is_refused(kind):
    with pytest.raises(GramcError, match="not enough memory"):
        kind(1 << 60)


@pytest.mark.parametrize("kind", [Arena, Buffer], ids=["arena", "buffer"])
def test_address_space_goes_back_without_the_garbage_collector(kind):
    memory = kind(GIGABYTE)
    middle = memory.address + GIGABYTE // 2
    assert is_mapped(middle)
    gc.disable()
    try:
        del memory
        assert not is_mapped(middle)
    finally:
        gc.enable()


@on_windows
def test_lists_from_native_code_and_from_python_fill_most_of_an_arena():
    text = """
    extern fn counted(n: Int) -> List<Int>
    limits { memory = 4, fuel = 10_000_000 }
    data { n: Int }
    model { for row in data {
      predict row.total = sum(map(counted(row.n), |x| x + 1))
    } }
    """
    n = 200_000
    bound = Bound(text, [(n,)], functions={"counted": lambda n: list(range(n))})
    assert bound.answers()[0, "total"] == sum(range(n + 1))


@on_windows
def test_windows_commits_little_of_an_arena():
    text = """
    limits { memory = 16_000 }
    data { n: Int }
    model { for row in data { predict row.count = len(repeat(1, row.n)) } }
    """
    bound = Bound(text, [(1000,)])
    assert bound.answers()[0, "count"] == 1000
    size, state = windows_region(bound.machine.context.fields.start)
    assert state == COMMITTED
    assert size <= 2 << 20


@on_windows
def test_memory_that_windows_refuses_ends_the_run_and_is_no_limit_of_the_model():
    text = """
    data { n: Int }
    model { for row in data { predict row.count = try len(repeat(1, row.n)) else 0 } }
    """
    bound = Bound(text, [(1000,)])
    fields = bound.machine.context.fields
    fields.top = fields.base = fields.start = 1 << 62  # no page there can be committed
    fields.end = fields.start + GIGABYTE
    with pytest.raises(GramcError, match="not enough memory"):
        bound.answers()
