import pytest

import exactpred as xp


def answers(**where):
    options = {"seconds": 10_000, **where}
    covered = xp.falsify("hedge", "sqrt(n*log(K)/2)", experts=(2, 3), rounds=(1, 3), **options)
    searched = xp.falsify("doubling_hedge", "3.3*S", experts=2, rounds=12, method="search", **options)
    return covered.verdict, covered.covered, searched.verdict, searched.losses


@pytest.fixture(scope="module")
def alone():
    found = answers()
    assert (found[0], found[2]) == ("holds", "violated")
    return found


def test_processes_give_the_same_answers(alone):
    assert answers(jobs=2) == alone


def test_a_cluster_gives_the_same_answers(alone, tmp_path):
    distributed = pytest.importorskip("distributed")
    options = {"host": "127.0.0.1", "dashboard_address": None, "local_directory": tmp_path}
    with distributed.LocalCluster(n_workers=1, threads_per_worker=2, **options) as cluster:
        assert answers(scheduler=cluster.scheduler_address) == alone
        assert cluster.scheduler.n_tasks > 0


def test_an_address_that_cannot_be_read_is_an_input_error():
    pytest.importorskip("distributed")
    with pytest.raises(xp.InputError, match="scheduler"):
        xp.falsify("hedge", "n", scheduler="no-such-protocol://")
