"""gramc works on a caller's thread whatever its stack, and Ctrl-C still ends the work."""

import _thread
import contextvars
import subprocess
import sys
import threading
import time
import weakref

import pytest

from gramc.runtime.execution import stacks

# Each call of `down` keeps twenty numbers on the stack, so 4,000 of them take over 640 KB.
DEEP = f"""
limits {{ depth = 10_000, fuel = 10_000_000 }}
fn down(n: Int) -> Int = if n == 0 {{ 0 }} else {{
  let kept = ({", ".join(f"hash((n, {i}))" for i in range(20))})
  hash((down(n - 1), kept))
}}
grammar Rule(x: Int) -> Bool {{
  1: even = x % 2 == 0
  1: odd = x % 2 == 1
}}
data {{ x: Int, label: Bool }}
let deepest = down(4_000)
param noise = 0.1 in 0..1
model {{
  rule ~ Rule
  require deepest != 0
  for row in data {{ observe row.label ~ label_noise(rule(row.x), noise) }}
}}
"""

EVERY_USE = """
import sys, threading, gramc

def use():
    rows = [{"x": 2, "label": True}, {"x": 3, "label": False}]
    grammar = gramc.compile("deep.gram")
    print(round(gramc.score(grammar, rows, hypothesis="even").log_likelihood, 3))
    print(len(gramc.sample(grammar, n=3)), len(gramc.simulate(grammar, rows)))
    print(gramc.check(grammar, rows, effort=0.01).passed)
    result = gramc.run(grammar, rows, method="enumerate")
    print(result.best())
    counts = [{"row": 1, "yes": 1, "no": 9}]
    print(gramc.fit(result, counts, learner="noise", folds=0).params["noise"] > 0)
    print(threading.stack_size())

if size := int(sys.argv[1]):
    threading.stack_size(size)
    thread = threading.Thread(target=use)
    thread.start()
    thread.join()
else:
    use()
"""


def use_everything(tmp_path, size, launcher=()):
    (tmp_path / "deep.gram").write_text(DEEP)
    command = [*launcher, sys.executable, "-c", EVERY_USE, str(size)]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
    assert done.stdout.split() == ["-0.211", "3", "2", "True", "even", "True", str(size)]


def test_everything_works_on_a_thread_with_a_small_stack(tmp_path):
    use_everything(tmp_path, 256 << 10)


@pytest.mark.skipif(sys.platform == "win32", reason="needs ulimit")
def test_everything_works_on_a_main_thread_with_a_small_stack(tmp_path):
    use_everything(tmp_path, 0, ["sh", "-c", 'ulimit -s 512 && exec "$@"', "sh"])


def test_work_moves_once_and_not_at_all_from_a_worker():
    where = stacks.with_stack_room(threading.get_ident)
    outer, inner = stacks.with_stack_room(lambda: (threading.get_ident(), where()))()
    assert threading.get_ident() != outer == inner
    with stacks.worker_threads(1) as pool:
        assert pool.submit(lambda: where() == threading.get_ident()).result()


def test_moved_work_sees_the_caller_s_context_and_its_error_keeps_nothing_alive():
    setting, references = contextvars.ContextVar("setting"), []
    setting.set("the caller's")

    @stacks.with_stack_room
    def fail():
        held = threading.Event()
        references.append(weakref.ref(held))
        raise ValueError(setting.get())

    try:
        fail()
    except ValueError as error:
        message = str(error)
    assert message == "the caller's"
    assert references[0]() is None


def test_ctrl_c_ends_moved_work_before_the_caller_goes_on():
    events = []

    def endless():
        try:
            _thread.interrupt_main()
            for _ in range(60_000):
                time.sleep(0.001)
        except KeyboardInterrupt:
            time.sleep(0.2)
            events.append("cleaned up")
            raise

    with pytest.raises(KeyboardInterrupt):
        stacks.with_stack_room(endless, patience=60)()
    assert events == ["cleaned up"]


def test_ctrl_c_reaches_the_caller_of_work_that_is_blocked():
    lock, events = threading.Lock(), []
    lock.acquire()

    def blocked():
        threading.Timer(0.1, _thread.interrupt_main).start()
        try:
            lock.acquire(timeout=60)
        finally:
            events.append("ended")

    with pytest.raises(KeyboardInterrupt):
        stacks.with_stack_room(blocked, patience=0.1)()
    assert not events
    lock.release()
