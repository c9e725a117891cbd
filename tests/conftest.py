import os
import platform
import re
import signal
import sys
from collections import Counter
from pathlib import Path

import pytest
import torch
from hypothesis import settings

# Triton reads this when a kernel is defined, so it must be set before any is imported.
if not torch.cuda.is_available():
    os.environ.setdefault("TRITON_INTERPRET", "1")

# A run started in the background inherits an ignored SIGINT, and the tests of Ctrl-C need it.
signal.signal(signal.SIGINT, signal.default_int_handler)

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")

TEST_DATA = Path(os.environ.get("VRBENCH_TEST_DATA") or Path(__file__).resolve().parents[2] / "shared").resolve()
# What pyproject.toml installs only on some platforms.
INSTALLED_HERE = {
    "triton": sys.platform == "linux",
    "decord": (sys.platform, platform.machine()) == ("linux", "x86_64"),
}


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(config, items):
    """Hand out the files with the most slow tests first, so that no core is left with a long file at the end."""
    if hasattr(config, "workerinput"):
        slow = Counter(path for path, _ in {(i.path, i.originalname) for i in items if i.get_closest_marker("slow")})
        items.sort(key=lambda item: -slow[item.path])


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(call):
    """`importorskip` may not excuse our own module, nor, in CI, a library that the dev extra installs."""
    report = yield
    missing = report.skipped and re.match(r"could not import '(\w+)", str(call.excinfo.value))
    if missing and (missing[1] == "vrbench" or (os.environ.get("CI") and INSTALLED_HERE.get(missing[1], True))):
        report.outcome, report.longrepr = "failed", str(call.excinfo.value)
    return report


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("VRBENCH_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(scope="session")
def shared():
    if not TEST_DATA.is_dir():
        pytest.skip(f"no test data at {TEST_DATA}; name its folder with VRBENCH_TEST_DATA")
    return TEST_DATA


@pytest.fixture(scope="session")
def cuda():
    if not torch.cuda.is_available():
        (pytest.fail if os.environ.get("VRBENCH_REQUIRE_GPU") else pytest.skip)("no CUDA device")
    return torch.device("cuda")


@pytest.fixture(params=["cpu", "cuda"])
def device(request):
    return request.getfixturevalue("cuda") if request.param == "cuda" else torch.device("cpu")
