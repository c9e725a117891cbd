"""Which files and folders are videos."""

from collections.abc import Callable, Iterator
from pathlib import Path

from vrbench.levels.folders import PICTURE_SUFFIXES, UNREAD_SUFFIXES, VIDEO_SUFFIXES, is_video_file, walk
from vrbench.records.names import natural_order
from vrbench.records.run_folder import RESULTS_FILE

EVIDENCE_FOLDER = "evidence"
_MAYBE_VIDEOS = (*VIDEO_SUFFIXES, ".webp")


def stem_of(video: Path) -> str:
    """A folder of frames keeps what follows a dot."""
    return video.stem if video.suffix.lower() in (*_MAYBE_VIDEOS, *UNREAD_SUFFIXES) else video.name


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
