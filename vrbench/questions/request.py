"""A question as a chat request: the bytes to send, and the hash that stands for them."""

import json
from base64 import b64encode
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from hashlib import sha256
from itertools import product
from typing import Any

from vrbench.errors import InputError
from vrbench.models.chat.spec import ModelSpec
from vrbench.questions.question import Frame, Question

MAX_VIDEO_BODY_BYTES = 20_000_000
_CANONICAL = json.JSONEncoder(
    sort_keys=True, separators=(",", ":"), ensure_ascii=False, allow_nan=False, check_circular=False
)


@dataclass(frozen=True)
class Request:
    body: bytes
    video_sha256: str | None = None
    lossy_fallback: bool = False


def canonical_json(value: object) -> bytes:
    return _CANONICAL.encode(value).encode(errors="backslashreplace")


def json_hash(value: object) -> str:
    return sha256(canonical_json(value)).hexdigest()


def request_hash(question: Question, model: ModelSpec) -> str:
    """Of the body, with the frames' names in place of their bytes: it reads no media."""
    if _goes_as_video(question, model):
        names = [frame.name for frame in question.frames]
        return json_hash(_video_body(question, model, {"frames": names, "encoded_frames": len(names)}))
    return json_hash(_image_body(question, model, lambda frame: frame.name))


def is_hash_of(digest: str, question: Question, model: ModelSpec) -> bool:
    """The limit on tokens is the same under either name."""
    if digest == request_hash(question, model):
        return True
    other_key = "max_completion_tokens" if model.max_tokens_key == "max_tokens" else "max_tokens"
    return digest == request_hash(question, model.model_copy(update={"max_tokens_key": other_key}))


def build_request(question: Question, model: ModelSpec) -> Request:
    """Reads the frames, and may encode a video, so keep it off an event loop."""
    if not _goes_as_video(question, model):
        return Request(canonical_json(_image_body(question, model, _image_url)))
    from vrbench.questions.clips import clip_bytes  # Only videos need the encoder.

    for lossy in (False, True) if model.oversize_fallback == "h264_crf18" else (False,):
        video = clip_bytes(question.frames, model.video_fps, lossy=lossy)
        body = canonical_json(_video_body(question, model, {"url": _data_url("video/mp4", video)}))
        if len(body) < MAX_VIDEO_BODY_BYTES:
            return Request(body, sha256(video).hexdigest(), lossy)
    raise InputError(
        f"its video makes a request of {len(body):,} bytes with oversize_fallback={model.oversize_fallback}, "
        f"and the limit is {MAX_VIDEO_BODY_BYTES:,}"
    )


def require_frames(questions: Iterable[Question]) -> None:
    """Lists every frame file that is missing."""
    paths = dict.fromkeys(frame.path for question in questions for frame in question.frames if frame.path)
    if missing := [str(path) for path in paths if not path.is_file()]:
        raise InputError("\n".join([f"{len(missing)} frame(s) missing:", *missing]))


def require_schemas(questions: Iterable[Question], models: Iterable[ModelSpec]) -> None:
    """Refuses a model that is to give structured output where a question has no schema."""
    for question, model in product(questions, models):
        _response_format(question, model)


def _response_format(question: Question, model: ModelSpec) -> dict[str, Any]:
    if not model.structured_output:
        return {}
    if question.schema is None:
        raise InputError(
            f"{model.id}: model.structured_output=true needs a schema of the answer, and this benchmark has none "
            f"for {question.task}; benchmark=puzzles has one"
        )
    schema = {"name": "answer", "strict": True, "schema": question.schema}
    return {"response_format": {"type": "json_schema", "json_schema": schema}}


def _goes_as_video(question: Question, model: ModelSpec) -> bool:
    return question.sequence and bool(question.frames) and model.transport == "video_mp4"


def _data_url(media_type: str, data: bytes) -> str:
    return f"data:{media_type};base64,{b64encode(data).decode()}"


def _image_url(frame: Frame) -> str:
    if frame.url:
        return frame.url
    data = frame.read()
    return _data_url("image/png" if data.startswith(b"\x89PNG") else "image/jpeg", data)


def _image_body(question: Question, model: ModelSpec, url_of: Callable[[Frame], str]) -> dict[str, Any]:
    detail = {"detail": model.image_detail} if model.image_detail else {}
    parts = [{"type": "image_url", "image_url": {"url": url_of(frame), **detail}} for frame in question.frames]
    return _body(question, model, parts)


def _video_body(question: Question, model: ModelSpec, video_url: dict[str, Any]) -> dict[str, Any]:
    part = {"type": "video_url", **model.video_part, "video_url": video_url}
    return _body(question, model, [part]) | model.video_body


def _body(question: Question, model: ModelSpec, media: list[dict[str, Any]]) -> dict[str, Any]:
    text = {"type": "text", "text": question.text}
    system = [{"role": "system", "content": question.system}] if question.system else []
    user = {"role": "user", "content": [text, *media] if question.text_first else [*media, text]}
    temperature = {} if model.temperature is None else {"temperature": model.temperature}
    limit: dict[str, int] = {model.max_tokens_key: model.max_tokens}
    form = _response_format(question, model)
    return {"model": model.name, "messages": [*system, user], **limit, **temperature, **form, **model.extra_body}
