"""docs/settings.md says what the settings' definitions say."""

import re
import runpy
from dataclasses import fields
from pathlib import Path
from typing import get_args

from vrbench.jobs.config import Config
from vrbench.models.chat.spec import ModelSpec
from vrbench.models.video.spec import SamplerSpec

DOCS = Path(__file__).parents[1] / "docs"
PAGE = (DOCS / "settings.md").read_text(encoding="utf-8")


def test_the_page_is_current():
    assert runpy.run_path(str(DOCS / "make_settings.py"))["page"]() == PAGE, "run python docs/make_settings.py"


def test_every_setting_has_a_meaning():
    keys = {field.name for field in fields(Config)} | {f"model.{name}" for name in ModelSpec.model_fields}
    keys |= {f"sampler.{name}" for spec in get_args(SamplerSpec) for name in spec.model_fields}
    keys.remove("sampler.kind")  # sampler=NAME sets it.
    assert set(re.findall(r"^\| `([\w.]+)` \|.*\| \S.*\. \|$", PAGE, re.MULTILINE)) == keys
