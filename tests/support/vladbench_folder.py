"""A made-up dataset in VLADBench's layout, and a protocol file for it."""

import json

from PIL import Image

from vrbench.questions.vladbench.dataset import REVISION
from vrbench.questions.vladbench.tasks import SCORED_TASKS, TASKS

# By family: a question, its reference, and what a model on the 0-1000 grid says.
ITEMS = {
    "choice": ("Which colour is the lamp? Pick from ['red', 'blue'].", "red", "red"),
    "grounding": ("Where is the kite located in the image?", [8, 6, 32, 24], "[125, 125, 500, 500]"),
    "relation": ("Which lane has the sign?", "2", "2"),
    "speed": ("What are the limits?", "[30, 50]", "[30, 50]"),
    "lane_change": ("May the car pull out? True or False.", True, "True"),
    "judge": ("Is the road wet, yes or no?", "yes", "yes"),
}


def right_answer(prompt):
    return next(answer for text, _, answer in ITEMS.values() if text in prompt)


def annotation_path(root, name):
    return root / TASKS[name].category / TASKS[name].group / f"{name}_E.json"


def write_dataset(root, tasks=SCORED_TASKS, samples=1):
    """Each sample has a question on a still and one on a sequence."""
    for name in tasks:
        path, (text, reference, _) = annotation_path(root, name), ITEMS[TASKS[name].family]
        (path.parent / name / "clip").mkdir(parents=True)
        for frame, colour in {"dawn&dusk.png": "red", "clip/b.jpg": "red", "clip/a.jpg": "darkred"}.items():
            Image.new("RGB", (64, 48), colour).save(path.parent / name / frame)
        sample = {
            "country": "Utopia",
            "sequence": "clip",
            "image_path": ["b.jpg", "a.jpg"],
            "dimension": [64.0, 48.0],
            "questions": [f"dawn&dusk.png;{text}", f"[image_path];{text}"],
            "reference": [reference] * 2,
        }
        path.write_text(json.dumps([sample | {"id": index} for index in range(samples)]))
    return root


def write_protocol(path, endpoint, name="full", max_tokens=8192):
    """With a BOM and CRLF. Its models are `stills` and `movie`."""
    common = {
        "provider": "test",
        "endpoint": endpoint,
        "reasoning_effort": "low",
        "reasoning_parameter": "openrouter_reasoning",
        "video_options": {},
        "credential": {"type": "environment", "variable": "VRBENCH_TEST_KEY"},
        "backend_reproducibility": "",
    }
    keys = ("id", "model", "input_transport", "single_frame_policy", "oversize_fallback")
    models = [
        ("stills", "org/stills", "ordered_image_urls", "not_applicable", "not_applicable"),
        ("movie", "org/movie", "video_mp4", "as_is", "h264_crf18"),
    ]
    rules = {"prompt": "original", "coordinate_convention": "native_pixels", "temperature": None}
    rules |= {"max_tokens": max_tokens, "image_detail": "auto", "timeout_seconds": 30}
    rules |= {"max_attempts": 4, "concurrency_per_model": 3}
    protocol = {"schema_version": 2, "name": name, "dataset_revision": REVISION, "tasks": "all", "protocol": rules}
    protocol["models"] = [common | dict(zip(keys, model, strict=True)) for model in models]
    path.write_text(json.dumps(protocol, indent=1), encoding="utf-8-sig", newline="\r\n")
    return path
