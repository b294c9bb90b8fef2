"""The caller's collector of cycles is left as it was found."""

import gc

import pytest

import gramc
from gramc.api.garbage import collector_paused


def test_it_is_on_again_after_an_error(tmp_path):
    with pytest.raises(gramc.GramcError):
        gramc.load(tmp_path)
    assert gc.isenabled()


def test_a_pause_does_not_end_the_one_around_it():
    with collector_paused():
        gramc.compile("boolean")
        assert not gc.isenabled()
    assert gc.isenabled()
