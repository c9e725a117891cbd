"""Where the page finds each of a run's videos, and what is said of those that it can't."""

from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any
from urllib.parse import quote

from vrbench.records.results import VideoResult
from vrbench.report.locations import videos_folder
from vrbench.report.runs import Run
from vrbench.report.site.site_data import SiteData
from vrbench.report.site.videos.bundle import bundle
from vrbench.report.site.videos.playback import GONE, UNLINKED, Playback

_REMEDIES = {
    GONE: "not found, or are not those that were scored. Give their folder with job=report videos=DIR.",
    UNLINKED: "not linked, as this disk allows no symbolic links. Build the report with bundle_videos=true.",
    None: "not bundled, as they can no longer be read. Their cards give the causes.",
}


def video_sources(
    run: Run, runs: Sequence[Run], results: Sequence[VideoResult], data: SiteData
) -> Iterator[dict[str, Any]]:
    """Playback's fields for each of `results`.

    A video whose row is an error is never opened: it may be one that crashes decoders.
    """
    folder, scored = videos_folder(run, [data.out]), [each for each in results if each.status == "ok"]
    if data.sharing.bundle_videos:
        bundled = bundle(scored, folder, data)
        found = [bundled[result.video] for result in scored]
    else:
        playback = Playback(
            folder, _base_url(run, runs, folder, data), data, lines=run.settings.get("answer") == "line"
        )
        prefix = f"stills/{runs.index(run)}"
        found = [playback.fields(result, f"{prefix}-{number}.jpg") for number, result in enumerate(scored)]
    causes = Counter(text if text in _REMEDIES else None for each in found if (text := each.get("absent")))
    if run.sources.get("videos"):
        for cause, count in causes.items():
            data.notices.append(f"{run.name}: {count:,} of {len(scored):,} scored videos were {_REMEDIES[cause]}")
    each_found = iter(found)
    return (next(each_found) if result.status == "ok" else {} for result in results)


def _base_url(run: Run, runs: Sequence[Run], folder: Path | None, data: SiteData) -> str | None:
    if url := data.sharing.videos_url:
        folders = {each.sources.get("videos") for each in runs if each.kind == "videos"}
        return url if len(folders) == 1 else f"{url}{quote(run.name, errors='surrogateescape')}/"
    return f"{link}/" if folder and (link := data.link(folder)) else None
