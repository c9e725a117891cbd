"""Pictures from an OpenAI-compatible image endpoint."""

import base64
import os
import re
from collections.abc import Callable
from functools import partial
from io import BytesIO
from typing import Any

import openai
from PIL import Image

from vrbench.errors import InputError
from vrbench.records.documents import read_env
from vrbench.video.pictures import read_image

SETTINGS = ("IMAGE_GEN_API_KEY", "IMAGE_GEN_BASE_URL", "IMAGE_GEN_MODEL")
_TIMEOUT_S = 300
_NO_PICTURE = "the image endpoint's answer has no readable picture in data[0].b64_json"
_EDITS_UNSUPPORTED = (400, 404, 405, 415, 422, 501)


class ImageEndpoint:
    """Set up by `SETTINGS`, from the environment or else from ./.env."""

    def __init__(self) -> None:
        saved = read_env()
        values = {name: (os.environ.get(name) or saved.get(name) or "").strip() for name in SETTINGS}
        if missing := [name for name, value in values.items() if not value]:
            raise InputError(f"theme= needs {', '.join(missing)} in the environment or in .env")
        key, base_url, self._model = values.values()
        if not re.fullmatch(r"[!-~]+", key):
            raise InputError("IMAGE_GEN_API_KEY has a space or a character that is not ASCII")
        if not re.fullmatch(r"https?://\S+", base_url):
            raise InputError("IMAGE_GEN_BASE_URL must be an http:// or https:// address")
        self._client = openai.OpenAI(api_key=key, base_url=base_url, timeout=_TIMEOUT_S)
        self._takes_references = True
        self._format = {"response_format": "b64_json"}

    def draw(self, prompt: str, reference: Image.Image | None = None) -> Image.Image:
        """RGBA. The reference is left out where the endpoint has no image edits."""
        try:
            answer = self._ask(prompt, reference)
        except openai.OpenAIError as error:
            # Servers echo keys in their errors, so the cause is neither quoted whole nor chained.
            cause = " ".join(str(error).replace(self._client.api_key, "[key]").split())[:300]
            raise InputError(f"the image endpoint failed: {cause}") from None
        try:
            data = base64.b64decode(answer.data[0].b64_json)
        except (AttributeError, LookupError, TypeError, ValueError):
            raise InputError(_NO_PICTURE) from None
        return read_image(data, "RGBA", name=f"{_NO_PICTURE}: it")

    def _ask(self, prompt: str, reference: Image.Image | None) -> Any:
        if reference is not None and self._takes_references:
            png = BytesIO()
            reference.save(png, "PNG")
            edit = partial(self._client.images.edit, image=("reference.png", png.getvalue(), "image/png"))
            try:
                return self._send(edit, f"The attached tile sets the style and palette only. Draw anew: {prompt}")
            except openai.APIStatusError as error:
                if error.status_code not in _EDITS_UNSUPPORTED:
                    raise
                self._takes_references = False
        return self._send(self._client.images.generate, prompt)

    def _send(self, request: Callable[..., Any], prompt: str) -> Any:
        try:
            return request(model=self._model, prompt=prompt, **self._format)
        except openai.BadRequestError as error:
            # Some models answer with a link unless asked for base64; others always use it and refuse to be asked.
            if not self._format or "response_format" not in str(error):
                raise
            self._format = {}
            return self._send(request, prompt)
