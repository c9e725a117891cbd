"""Which files and folders are videos."""

from collections.abc import Callable, Iterator
from pathlib import Path

from vrbench.levels.folders import (
    PICTURE_SUFFIXES,
    STILL_SUFFIXES,
    UNREAD_SUFFIXES,
    VIDEO_SUFFIXES,
    is_still,
    is_video_file,
    walk,
)
from vrbench.records.names import natural_order
from vrbench.records.run_folder import RESULTS_FILE
from vrbench.scoring.pairing.names import sample_in

EVIDENCE_FOLDER = "evidence"
_MAYBE_VIDEOS = (*VIDEO_SUFFIXES, ".webp")


def stem_of(video: Path) -> str:
    """A folder of frames keeps what follows a dot."""
    return video.stem if video.suffix.lower() in (*_MAYBE_VIDEOS, *UNREAD_SUFFIXES, *STILL_SUFFIXES) else video.name


def find_videos(root: Path, resembles_a_level: Callable[[str], bool]) -> list[Path]:
    """In path order. A folder that holds videos is not one, nor are a file's frames, saved beside it."""
    files: dict[Path, list[Path]] = {}
    frame_folders = []
    for folder, names in _without_evidence(root):
        named = [folder / name for name in names if name.lower().endswith(_MAYBE_VIDEOS)]
        full = {path.stem for path in named if path.suffix.lower() not in (".gif", ".webp")}
        named = [path for path in named if path.stem not in full or path.suffix.lower() not in (".gif", ".webp")]
        files[folder] = [path for path in named if _is_video(path, resembles_a_level)]
        has_frames = any(name.lower().endswith(PICTURE_SUFFIXES) for name in names) and resembles_a_level(folder.name)
        if folder != root and (has_frames or folder.name.lower().endswith(VIDEO_SUFFIXES)):
            frame_folders.append(folder)
        elif unread := [folder / name for name in names if name.lower().endswith(UNREAD_SUFFIXES)]:
            read = {video.stem for video in files[folder]}  # One beside a video is its preview.
            files[folder] += [one for one in unread if one.stem not in read and resembles_a_level(one.stem)]
    if frame_folders:
        taken = {above for folder, found in files.items() if found for above in (folder, *folder.parents)}
        taken |= {video.with_suffix("") for found in files.values() for video in found}
        for folder in frame_folders:
            if folder not in taken:
                files[folder.parent].append(folder)
    return [video for found in files.values() for video in sorted(found, key=lambda video: natural_order(video.name))]


def find_lines(root: Path, resembles_a_level: Callable[[str], bool]) -> list[Path]:
    """In path order, the answers that may be a drawn line: videos, and still images that are no video's own.

    Pictures in a folder with a level's name are its frames, unless there is only one or they are named as samples.
    """
    videos = find_videos(root, resembles_a_level)
    found, files = set(videos), {video.with_suffix("") for video in videos if not video.is_dir()}
    for folder, names in _without_evidence(root):
        stills = [path for name in names if is_still(path := folder / name) and path.with_suffix("") not in files]
        if not stills or folder in files or _holds_no_answers(folder, root):
            continue
        if folder in found:
            stems = [still.stem for still in stills]
            named = all(
                sample_in(stem) is not None or (resembles_a_level(stem) and not stem.isdecimal()) for stem in stems
            )
            if len(stills) > 1 and not named:
                continue
            found.remove(folder)
        found.update(stills)
    return sorted(found, key=lambda path: (list(map(natural_order, path.parent.parts)), natural_order(path.name)))


def _holds_no_answers(folder: Path, root: Path) -> bool:
    """A dataset's own pictures, or those that an earlier run drew."""
    if folder.name.lower() == "images" and (folder.parent / "states").is_dir():
        return True
    below_root = [above for above in (folder, *folder.parents) if root in above.parents]
    return any(above.name in ("pictures", "report") and (above.parent / RESULTS_FILE).exists() for above in below_root)


def _is_video(path: Path, resembles_a_level: Callable[[str], bool]) -> bool:
    """An empty .webp may as well have been a picture, so it is reported only under a level's name."""
    if not is_video_file(path):
        return False
    return path.suffix.lower() != ".webp" or path.stat().st_size > 0 or resembles_a_level(path.stem)


def _without_evidence(root: Path) -> Iterator[tuple[Path, list[str]]]:
    """An earlier run's annotated videos are not a model's."""
    evidence = None
    for folder, names in walk(root):
        if folder != root and folder.name == EVIDENCE_FOLDER and (folder.parent / RESULTS_FILE).exists():
            evidence = folder
        if not (evidence and folder.is_relative_to(evidence)):
            yield folder, names
