"""Request bodies, hashes and clips."""

import json
from base64 import b64decode
from hashlib import sha256
from io import BytesIO

import av
import numpy as np
import pytest
from PIL import Image

from tests.support.answers import read_answers
from vrbench.errors import InputError
from vrbench.models.chat.spec import ModelSpec
from vrbench.questions import request
from vrbench.questions.question import Frame, Question
from vrbench.questions.request import build_request, request_hash

IMAGES = ModelSpec(id="a", name="m", max_tokens=8, image_detail="auto", extra_body={"reasoning_effort": "low"})
VIDEO = IMAGES.model_copy(update={"transport": "video_mp4", "video_part": {"p": 1.0}, "video_body": {"z": 2}})


@pytest.fixture(autouse=True)
def own_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("VRBENCH_CACHE", str(tmp_path))


def noise(seed, height=45):
    pixels = np.random.default_rng(seed).integers(0, 256, (height, 63, 3), dtype=np.uint8)
    Image.fromarray(pixels).save(data := BytesIO(), "JPEG")
    return Frame(f"f{seed}", data.getvalue)


def sequence(*frames):
    return Question("q", "T", "é?", frames, sequence=True)


def media(built):
    return json.loads(built.body)["messages"][0]["content"][:-1]


def decoded(built):
    video = b64decode(media(built)[0]["video_url"]["url"].removeprefix("data:video/mp4;base64,"))
    assert sha256(video).hexdigest() == built.video_sha256
    with av.open(BytesIO(video)) as container:
        return [frame.to_ndarray(format="rgb24") for frame in container.decode(video=0)]


@pytest.mark.parametrize(
    ("model", "part", "end"),
    [
        (IMAGES, '{"image_url":{"detail":"auto","url":"u"},"type":"image_url"}', ""),
        (VIDEO, '{"p":1.0,"type":"video_url","video_url":{"encoded_frames":1,"frames":["u"]}}', ',"z":2'),
    ],
)
def test_the_hash_is_of_the_canonical_body_and_reads_no_media(model, part, end):
    messages = '[{"content":[' + part + ',{"text":"é?","type":"text"}],"role":"user"}]'
    body = '{"max_tokens":8,"messages":' + messages + ',"model":"m","reasoning_effort":"low"' + end + "}"
    question = sequence(Frame("u", pytest.fail, url="u"))
    assert request_hash(question, model) == sha256(body.encode()).hexdigest()
    if model is IMAGES:
        assert build_request(question, model).body == body.encode()


def test_images_go_in_order_as_they_are():
    frames = noise(0), noise(1)
    urls = [part["image_url"]["url"] for part in media(build_request(sequence(*frames), IMAGES))]
    assert [b64decode(url.removeprefix("data:image/jpeg;base64,")) for url in urls] == [f.read() for f in frames]


@pytest.mark.parametrize("count", [1, 3])
def test_a_clip_is_lossless_cached_and_rebuilt_if_damaged(count, tmp_path):
    frames = [noise(seed) for seed in range(count)]
    built = build_request(sequence(*frames), VIDEO)
    assert np.array_equal(decoded(built), [np.asarray(Image.open(BytesIO(frame.read()))) for frame in frames])
    assert build_request(sequence(*(Frame(frame.name, pytest.fail) for frame in frames)), VIDEO) == built
    next(tmp_path.rglob("*.mp4")).write_bytes(b"torn")
    assert build_request(sequence(*frames), VIDEO) == built


def test_an_oversize_clip_falls_back_only_if_allowed(monkeypatch):
    question = sequence(noise(0), noise(1))
    monkeypatch.setattr(request, "MAX_VIDEO_BODY_BYTES", len(build_request(question, VIDEO).body))
    with pytest.raises(InputError, match="oversize_fallback=none"):
        build_request(question, VIDEO)
    built = build_request(question, VIDEO.model_copy(update={"oversize_fallback": "h264_crf18"}))
    assert built.lossy_fallback and np.shape(decoded(built)) == (2, 46, 64, 3)


def test_a_clips_frames_share_one_size():
    with pytest.raises(InputError, match=r"f1.*one size"):
        build_request(sequence(noise(0), noise(1, height=20)), VIDEO)


def test_records_without_our_fields_load_and_the_last_wins(tmp_path):
    lines = [{"id": "a", "task": "T", "answer": "x"}, [], {"id": "a", "task": "T", "answer": None, "other": 1}]
    (tmp_path / "T.jsonl").write_text("\n".join(map(json.dumps, lines)))
    assert read_answers(tmp_path)["a"].answer == ""
