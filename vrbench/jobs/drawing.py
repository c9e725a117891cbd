"""The settings that the jobs which draw levels share."""

from pathlib import Path

from vrbench.games.registry import game_class
from vrbench.generation.plan import Media, require_distinct_names
from vrbench.jobs.config import Config
from vrbench.jobs.console import counted, say
from vrbench.render.look import Look
from vrbench.render.skin import Skin
from vrbench.render.skins.lookup import find_skin_under


def media_of(config: Config, *, drawn_here: bool = True) -> Media:
    """Where the drawing is done elsewhere, the device is left for that machine to choose."""
    device, look = config.device, Look(config.size_xy, config.fit, config.frames, config.fps, config.hold)
    if drawn_here and (config.images or config.video):
        from vrbench.kernels.devices import resolve_device  # Only pictures need torch.

        device = str(resolve_device(device))
    return Media(config.images, config.video, look, device, config.prompt, config.asks_for_line)


def warn_of_hurried(needed: dict[Path, int], frames: int | None, elsewhere: str) -> None:
    """`needed` has the frames that each video's route calls for."""
    if needed:
        longest = max(sorted(needed), key=needed.__getitem__)
        say(
            f"Warning: frames={frames} is too few for {counted(len(needed), 'video')}, where the player outruns the "
            f"referee's speed limit and may not be judged solved. The longest route is in {longest}. "
            f"frames={needed[longest]} fits all of them ({elsewhere})."
        )


def skins_of(config: Config, game: str) -> tuple[Skin, ...]:
    """Each is looked for in `<skins_root>/<game>/` first."""
    spec, root = game_class(game).skin_spec, config.path("skins_root") if config.skins_root else None
    skins = [find_skin_under(spec, name, root) for name in config.names("skin") or ["plain"]]
    require_distinct_names(skins)
    return tuple(skins)
