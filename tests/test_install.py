"""What is built, and how it starts. `.ci/check-install` runs a built wheel."""

import os
import re
import shutil
import subprocess
import sys
import tarfile
from pathlib import Path
from zipfile import ZipFile

import pytest
from hatchling.builders.sdist import SdistBuilder
from hatchling.builders.wheel import WheelBuilder

from vrbench.run import JOBS

ROOT = Path(__file__).parents[1]
LINKED = ("conf", "kernels", "skins")


def build(builder, source, out):
    return next(builder(str(source)).build(directory=str(out), versions=["standard"]))


def wheel_names(source, out):
    with ZipFile(build(WheelBuilder, source, out)) as wheel:
        return sorted(name for name in wheel.namelist() if ".dist-info/" not in name)


@pytest.fixture
def checkout(tmp_path):
    copy = tmp_path / "a checkout"
    for name in ("vrbench", *LINKED):
        shutil.copytree(ROOT / name, copy / name, symlinks=True, ignore=shutil.ignore_patterns("__pycache__", ".*"))
    for name in ("pyproject.toml", "README.md", "LICENSE", ".gitignore", "vr"):
        shutil.copy(ROOT / name, copy)
    return copy


def lose_links(checkout):
    for name in LINKED:
        (checkout / "vrbench" / name).unlink()
        (checkout / "vrbench" / name).write_text(f"../{name}")


def test_every_wheel_holds_the_package_and_nothing_else(checkout, tmp_path):
    walked = os.walk(checkout / "vrbench", followlinks=True)
    package = sorted(str(Path(folder, name).relative_to(checkout)) for folder, _, names in walked for name in names)
    assert {"vrbench/conf/config.yaml", "vrbench/skins/maze/plain/wall.png", "vrbench/kernels/frames.py"} < {*package}
    for cached in ("kernels/__pycache__/a.nbi", "kernels/ncc/__pycache__/a.nbc", "vrbench/__pycache__/a.pyc"):
        (checkout / cached).parent.mkdir()
        (checkout / cached).touch()
    assert wheel_names(checkout, tmp_path) == package
    with tarfile.open(build(SdistBuilder, checkout, tmp_path)) as sdist:
        sdist.extractall(tmp_path / "sdist", filter="data")
    assert wheel_names(next((tmp_path / "sdist").iterdir()), tmp_path) == package
    lose_links(checkout)
    assert wheel_names(checkout, tmp_path) == package


def python(*arguments, cwd=ROOT, **environment):
    command = [sys.executable, *arguments]
    return subprocess.run(command, cwd=cwd, env=os.environ | environment, capture_output=True, text=True)


@pytest.mark.parametrize(
    ("module", "words"),
    [
        ("run", [*JOBS, *(file.stem for file in (ROOT / "conf/experiment").glob("*.yaml"))]),
        ("batch_evaluate", ["--tracker-type"]),
    ],
)
def test_help_lists_everything_and_imports_nothing_heavy(module, words):
    shown = python("-X", "importtime", "-m", f"vrbench.{module}", "--help")
    assert shown.returncode == 0
    assert set(words) <= set(re.findall(r"[\w-]+", shown.stdout))
    assert not re.findall(r"\| +(torch|numpy|numba|cv2|av|pydantic)$", shown.stderr, re.MULTILINE)


def test_output_that_nobody_reads_gives_no_error():
    reading, writing = os.pipe()
    os.close(reading)
    ended = subprocess.run([sys.executable, "-m", "vrbench.run", "--help"], stdout=writing, stderr=subprocess.PIPE)
    os.close(writing)
    assert (ended.returncode, ended.stderr) == (141, b"")


@pytest.mark.slow
def test_a_kernel_is_compiled_again_only_when_a_file_that_it_imports_changes(checkout):
    (checkout / "kernels/middle.py").write_text("from vrbench.kernels.inner import ANSWER\n")
    (checkout / "kernels/outer.py").write_text(
        "from vrbench.kernels import middle\nfrom vrbench.kernels.pixels_cpu import cpu_kernel\n"
        "answer = cpu_kernel(lambda: middle.ANSWER)\n"
    )
    program = "from vrbench.kernels.outer import answer; print(answer(), len(answer.stats.cache_hits))"
    for answer, hits in (1, 0), (1, 1), (20, 0):
        (checkout / "kernels/inner.py").write_text(f"ANSWER = {answer}\n")
        assert python("-c", program, cwd=checkout).stdout == f"{answer} {hits}\n"


@pytest.mark.skipif(sys.platform != "linux", reason="the user's cache folder is moved with XDG_CACHE_HOME")
def test_nowhere_to_cache_kernels_gives_one_line(checkout):
    (checkout / "kernels/__pycache__").touch()
    program = (
        "from vrbench.jobs.console import one_line_errors\nwith one_line_errors(): import vrbench.kernels.pixels_cpu"
    )
    ended = python("-c", program, cwd=checkout, XDG_CACHE_HOME=str(checkout / "LICENSE"), NUMBA_CACHE_DIR="")
    assert ended.returncode == 1
    assert "NUMBA_CACHE_DIR" in ended.stderr and ended.stderr.count("\n") == 1


def vr(checkout, pythons, *arguments, **environment):
    """Run ./vr with only these Pythons on PATH. They answer `-c` as that version would, and echo any other call."""
    folder = checkout.parent / "bin"
    folder.mkdir()
    for tool in ("bash", "cmp", "cp", "dirname", "env", "getconf", "mkdir"):
        (folder / tool).symlink_to(shutil.which(tool))
    for name, minor in pythons.items():
        (folder / name).write_text(
            f"""#!/bin/sh
            case "$1 $2" in
              -c*) exec "{sys.executable}" -Sc "import sys; sys.version_info = (3, {minor}, 0); $2" ;;
              --version*) echo Python 3.{minor}.0 ;;
              "-m venv") mkdir -p "$3/bin" && cp "$0" "$3/bin/python" ;;
              *) echo "3.{minor} threads=$OMP_NUM_THREADS $*" ;;
            esac"""
        )
        (folder / name).chmod(0o755)
    environment["PATH"] = str(folder)
    return subprocess.run([checkout / "vr", *arguments], env=environment, capture_output=True, text=True)


@pytest.mark.parametrize("minor", [10, 14])
def test_vr_passes_over_a_python_that_does_not_suit(checkout, minor):
    ended = vr(checkout, {"python3": minor, "python3.12": 12}, "job=skin")
    assert ended.stdout.splitlines()[-1] == "3.12 threads= -m vrbench.run job=skin"


@pytest.mark.parametrize(
    ("pythons", "environment", "words"),
    [
        ({"python3": 14}, {}, "python3 is Python 3.14.0"),
        ({}, {}, "python3 is missing"),
        ({"python3": 12, "old": 9}, {"PYTHON": "old"}, "old is Python 3.9.0"),
    ],
)
def test_vr_says_which_python_it_needs(checkout, pythons, environment, words):
    ended = vr(checkout, pythons, "--help", **environment)
    assert ended.returncode == 1 and not (checkout / ".venv").exists()
    assert "3.11 to 3.13" in ended.stderr and words in ended.stderr and ended.stderr.count("\n") == 1


def test_vr_says_that_links_are_lost(checkout):
    lose_links(checkout)
    assert "core.symlinks=true" in vr(checkout, {"python3": 11}, "--help").stderr


SPREAD = r"threads=1 -m pytest --numprocesses \d+ --maxprocesses 4 --dist loadfile --no-loadscope-reorder"


@pytest.mark.parametrize(
    ("arguments", "call"),
    [
        ([], SPREAD),
        (["-m", "not slow"], f"{SPREAD} -m not slow"),
        (["tests/video", "-x"], f"{SPREAD} tests/video -x"),
        (["tests/test_docs.py"], "threads= -m pytest tests/test_docs.py"),
        (["--pdb"], "threads= -m pytest --pdb"),
    ],
)
def test_vr_spreads_tests_over_cores_unless_given_a_file_or_a_debugger(checkout, arguments, call):
    assert re.fullmatch(f"3.11 {call}", vr(checkout, {"python3": 11}, "test", *arguments).stdout.splitlines()[-1])


@pytest.mark.parametrize(("ci", "failed"), [("", 1), ("true", 2)])
def test_a_failed_import_is_skipped_only_for_a_library_outside_ci(pytester, monkeypatch, ci, failed):
    monkeypatch.setenv("CI", ci)
    monkeypatch.setenv("VRBENCH_TEST_DATA", "absent")
    shutil.copy(ROOT / "tests/conftest.py", pytester.path)
    pytester.makepyfile(
        """
        import pytest
        def test_ours(): pytest.importorskip("vrbench.absent")
        def test_theirs(): pytest.importorskip("absent")
        def test_data(shared): pass
        """
    )
    ended = pytester.runpytest("-rs")
    ended.assert_outcomes(failed=failed, skipped=3 - failed)
    assert "name its folder with VRBENCH_TEST_DATA" in ended.stdout.str()
