import os
import time
from contextlib import closing
from functools import partial

import psutil
import pytest

from vrbench.errors import InputError, require_choice
from vrbench.workers.pool import ProcessPool
from vrbench.workers.supervisor import Stall, WorkersLost


def test_a_crash_costs_one_task_and_no_worker_is_left():
    before = set(psutil.Process().children())
    with closing(ProcessPool("os", 2, ahead=2)) as pool:
        outcomes = [pool.submit(partial(os._exit if number == 3 else hex, number)) for number in range(8)]
        with pytest.raises(WorkersLost, match=r"2 workers in a row died on it .*status 3"):
            outcomes.pop(3).result()
        assert [outcome.result() for outcome in outcomes] == [hex(number) for number in range(8) if number != 3]
    assert set(psutil.Process().children()) <= before


def test_an_error_comes_back_whole_and_spares_the_worker(tmp_path):
    with closing(ProcessPool("os", 1)) as pool:
        with pytest.raises(FileNotFoundError, match="absent"):
            pool.submit(partial(os.stat, tmp_path / "absent")).result()
        assert pool.submit(os.getpid).result() != os.getpid() and not pool.lost


@pytest.mark.slow
def test_a_task_that_hangs_is_ended():
    with closing(ProcessPool("os", 1, tries=1, seconds=2)) as pool:
        assert isinstance(pool.submit(partial(time.sleep, 600)).exception().__cause__, Stall)


def test_a_worker_that_dies_idle_costs_no_task():
    with closing(ProcessPool("os", 1, tries=1)) as pool:
        first = psutil.Process(pool.submit(os.getpid).result())
        first.kill()
        while first.is_running():
            time.sleep(0.02)
        assert pool.submit(os.getpid).result() != first.pid


def test_workers_on_demand_start_only_when_tasks_wait():
    with closing(ProcessPool("os", 1, on_demand=True)) as pool:
        pool.grow_to(2)
        (first,) = {pool.submit(os.getpid).result() for _ in range(5)}
        pool.submit(partial(time.sleep, 600))
        assert pool.submit(os.getpid).result() != first


def test_an_untrusted_worker_can_send_plain_values_and_refusals_only():
    with closing(ProcessPool("os", 1, tries=1, trusted=False)) as pool:
        assert pool.submit(partial(list, range(3))).result() == [0, 1, 2]
        with pytest.raises(InputError, match="colour=red is not one of: blue"):
            pool.submit(partial(require_choice, "colour", "red", ["blue"])).result()
        with pytest.raises(WorkersLost, match="partial is not a plain value"):
            pool.submit(partial(partial, hex, 1)).result()
