"""Each faulty file in `diagnostics/` against the message recorded under it.

A case is `=== title`, a file, `---` and the message. `+++ NAME` starts a file for it to import.
To record the messages again: `GRAMC_RECORD=1 pytest tests/language/test_diagnostics.py`.
"""

import os
import re
from pathlib import Path

import pytest

from gramc import GramcError
from gramc.compiler.pipeline import emit

PAGES = sorted(Path(__file__).with_name("diagnostics").glob("*.txt"))


def message(text, folder):
    main, *others = re.split(r"(?m)^\+\+\+ (.*)\n", text)
    for name, content in zip(others[::2], others[1::2], strict=True):
        (folder / name).write_text(content, encoding="utf-8")
    with pytest.raises(GramcError) as caught:
        emit(main, "test.gram", folder, "ir")
        pytest.fail(f"this compiles:\n{text}")
    return str(caught.value)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_messages(page, tmp_path):
    recorded = page.read_text(encoding="utf-8")
    cases = [case.partition("\n---\n")[0].rstrip() for case in recorded.split("=== ")[1:]]
    found = "\n".join(
        f"=== {case}\n---\n{message(case.partition(chr(10))[2], tmp_path)}\n" for case in cases
    )
    if os.environ.get("GRAMC_RECORD"):
        page.write_text(found, encoding="utf-8")
    else:
        assert found == recorded
