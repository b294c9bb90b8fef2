"""A Dask scheduler of the test's own, with two worker processes on this machine."""

import os
import signal

import pytest
from small_model import ROWS, outputs, write_grammar

import gramc
from gramc.runtime.results.folder import RunFolder

distributed = pytest.importorskip("distributed")


def test_a_cluster_gives_the_local_files_though_a_worker_is_killed(tmp_path, monkeypatch):
    grammar = gramc.compile(write_grammar(tmp_path))
    rows = [row | {"who": n} for n in range(8) for row in ROWS]
    options = {"by": "who", "repeat": 2, "steps": 200}
    gramc.run(grammar, rows, out=tmp_path / "local", **options)

    with (
        distributed.LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address=None,
            scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
            local_directory=str(tmp_path),
            silence_logs=50,
        ) as cluster,
        distributed.Client(cluster) as client,
    ):
        victims = [next(iter(client.run(os.getpid).values()))]
        save = RunFolder.save_record

        def save_and_kill(*arguments):
            save(*arguments)
            if victims:
                os.kill(victims.pop(), signal.SIGTERM)

        monkeypatch.setattr(RunFolder, "save_record", save_and_kill)
        address = cluster.scheduler_address
        gramc.run(grammar, rows, scheduler=address, out=tmp_path / "cluster", **options)
        with pytest.raises(gramc.GramcError, match="no hypothesis explains row 1"):
            contradiction = [{"x": 1, "label": label} for label in (True, False)]
            gramc.run(grammar, contradiction, params={"noise": 0}, steps=10, scheduler=client)
    assert not victims
    assert outputs(tmp_path / "cluster") == outputs(tmp_path / "local")
