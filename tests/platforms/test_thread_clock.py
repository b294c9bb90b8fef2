"""Windows' coarse CPU clock, made fine by the wall's."""

from gramc.runtime.execution.thread_clock import Interpolated

TICK = 16


def test_it_follows_work_exactly_and_counts_at_most_a_tick_of_any_wait():
    cpu = wall = 0
    clock = Interpolated(lambda: cpu // TICK * TICK, lambda: wall, TICK)
    for _ in range(40):
        cpu, wall = cpu + 1, wall + 1
        assert clock() == cpu
    for _ in range(40):
        before = clock()
        cpu, wall = cpu + 1, wall + 500
        assert max(before, cpu) <= clock() <= cpu + TICK
