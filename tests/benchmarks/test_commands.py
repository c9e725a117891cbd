"""The benchmarks are run rarely, so these tests keep them in step with the code that they measure."""

import runpy
import sys
from importlib import import_module
from pkgutil import resolve_name, walk_packages

import pytest

import benchmarks
from benchmarks.common import find_test_data
from benchmarks.problems import STEPS

MODULES = [module.name for module in walk_packages(benchmarks.__path__, "benchmarks.")]


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:.*found in sys.modules")
@pytest.mark.parametrize("name", MODULES)
def test_a_module_imports_and_its_command_gives_help(name, monkeypatch, capsys):
    if name.startswith("benchmarks.host"):
        pytest.importorskip("triton")
    if hasattr(import_module(name), "argparse"):
        monkeypatch.setattr(sys, "argv", [name, "--help"])
        with pytest.raises(SystemExit) as stop:
            runpy.run_module(name, run_name="__main__")
        assert stop.value.code == 0 and "usage:" in capsys.readouterr().out


@pytest.mark.parametrize("name", [name for names in STEPS.values() for name in names])
def test_a_profiled_step_names_a_function(name):
    assert callable(resolve_name(name))


def test_the_setting_names_the_test_data(tmp_path, monkeypatch):
    (tmp_path / "real").mkdir()
    monkeypatch.delenv("VRBENCH_TEST_DATA", raising=False)
    assert find_test_data("real") is None
    monkeypatch.setenv("VRBENCH_TEST_DATA", str(tmp_path))
    assert (find_test_data("real"), find_test_data("field")) == (tmp_path / "real", None)
    monkeypatch.setenv("VRBENCH_TEST_DATA", str(tmp_path / "mistyped"))
    with pytest.raises(SystemExit, match=r"VRBENCH_TEST_DATA=.*mistyped: no such folder"):
        find_test_data("real")


def test_the_imitated_gpu_finds_what_it_replaces():
    pytest.importorskip("triton")
    with import_module("benchmarks.host_device").imitated_gpu() as tally:
        assert not tally.counts
