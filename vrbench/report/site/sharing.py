"""How a site reaches its videos: by links on this machine, by copies of its own, or at a URL."""

from dataclasses import dataclass
from typing import Self
from urllib.parse import urlsplit

from vrbench.errors import InputError


@dataclass(frozen=True)
class Sharing:
    bundle_videos: bool = False
    videos_url: str | None = None

    @classmethod
    def chosen(cls, bundle_videos: bool | None, videos_url: str | None) -> Self | None:
        """None if neither is given, and a rebuild then does as the last build did."""
        if bundle_videos and videos_url:
            raise InputError("give bundle_videos=true or videos_url=URL, not both")
        if videos_url:
            _require_base_url(videos_url)
            return cls(False, videos_url.strip().rstrip("/") + "/")
        return None if bundle_videos is None else cls(bundle_videos)


def _require_base_url(url: str) -> None:
    """The URL is never repeated, as it may hold a secret."""
    try:
        parts = urlsplit(url.strip())
    except ValueError as error:
        raise InputError("videos_url is not a URL") from error
    if parts.scheme not in ("", "http", "https") or (parts.scheme and not parts.netloc):
        raise InputError("videos_url must begin with https:// or http://, or be a path from the site, such as ../clips")
    if "@" in parts.netloc or "?" in url or "#" in url:
        raise InputError("videos_url is published and has file names added to it, so it can't have a password, ? or #")
