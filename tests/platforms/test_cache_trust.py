"""The compile cache gives back only what this user and this Python put there."""

import hashlib
import os
import sys
from pathlib import Path

import pytest

from gramc.compiler import cache

needs_modes = pytest.mark.skipif(sys.platform == "win32", reason="needs file modes")


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("GRAMC_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.mark.parametrize("name_of", [cache.key, cache.digest])
def test_another_python_does_not_see_an_entry(name_of, monkeypatch):
    cache.store(name_of("a"), "code")
    assert cache.load(name_of("a")) == "code"
    monkeypatch.setattr(sys, "version", "3.99.0")
    assert cache.load(name_of("a")) is None


@pytest.mark.parametrize("payload", [b"cno_such_module\nThing\n.", b"cos\nno_such_name\n.", b"?"])
def test_a_whole_entry_that_cannot_be_unpickled_is_a_miss(folder, payload):
    name = cache.key("a")
    cache.store(name, "code")
    (folder / name).write_bytes(hashlib.sha256(payload).digest() + payload)
    assert cache.load(name) is None


@needs_modes
@pytest.mark.parametrize("bit", [0o020, 0o002])
@pytest.mark.parametrize("is_folder", [True, False])
def test_what_others_can_write_is_not_read(folder, is_folder, bit):
    name = cache.key("a")
    cache.store(name, "code")
    (folder if is_folder else folder / name).chmod(0o700 | bit)
    assert cache.load(name) is None


@needs_modes
def test_what_another_user_owns_is_not_read(monkeypatch):
    cache.store(cache.key("a"), "code")
    other = os.geteuid() + 1
    monkeypatch.setattr(os, "geteuid", lambda: other)
    assert cache.load(cache.key("a")) is None


@needs_modes
def test_the_cache_works_for_a_user_whose_new_files_are_shared():
    before = os.umask(0)
    try:
        cache.store(cache.key("a"), "code")
    finally:
        os.umask(before)
    assert cache.load(cache.key("a")) == "code"


@pytest.mark.parametrize(
    ("system", "usual"), [("linux", ".cache"), ("darwin", "Library/Caches"), ("win32", "local")]
)
def test_each_system_has_its_usual_folder(tmp_path, monkeypatch, system, usual):
    monkeypatch.delenv("GRAMC_CACHE")
    monkeypatch.delenv("XDG_CACHE_HOME", raising=False)
    monkeypatch.setenv("LOCALAPPDATA", str(tmp_path / "local"))
    monkeypatch.setattr(Path, "home", lambda: tmp_path)
    monkeypatch.setattr(cache, "_is_private", lambda status: True)
    monkeypatch.setattr(sys, "platform", system)
    assert cache.cache_folder() == tmp_path / usual / "gramc"
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "chosen"))
    assert cache.cache_folder() == tmp_path / "chosen" / "gramc"
