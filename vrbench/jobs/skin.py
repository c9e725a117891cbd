"""`job=skin`: write a new skin, from a seed or, with an image model, from a theme phrase."""

from dataclasses import replace

from vrbench.errors import InputError
from vrbench.jobs.check_skin import report, skin_spec
from vrbench.jobs.config import Config
from vrbench.jobs.console import say
from vrbench.render.skins import check_skin, make_skin, write_skin
from vrbench.render.skins.themed import PROGRESS_FILE, can_resume, draw_themed_skin


def run(config: Config) -> None:
    spec, out = skin_spec(config), config.path("out")
    resume = config.theme is not None and not config.overwrite and can_resume(spec, config.theme, out)
    if not (resume or config.overwrite) and out.exists() and any(out.iterdir()):
        raise InputError(f"out={out} is not empty; choose another folder or add overwrite=true")
    if config.theme is None:
        write_skin(spec, replace(make_skin(spec, config.seed), name=out.resolve().name), out)
        (out / PROGRESS_FILE).unlink(missing_ok=True)
    else:
        draw_themed_skin(spec, config.theme, out, resume=resume)
    say(f"Wrote a {spec.game} skin to {out}")
    report(check_skin(spec, out))
