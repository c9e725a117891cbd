"""job=profile: the speed of every decoder and tracker on this machine, as tables, profile.json and profile.png."""

from dataclasses import fields
from pathlib import Path
from tempfile import TemporaryDirectory

from rich.console import Console

from vrbench.errors import InputError, require_choice
from vrbench.jobs.config import Config
from vrbench.jobs.console import say
from vrbench.jobs.run_pairing import pair_run
from vrbench.profiling.profile import measure
from vrbench.profiling.sample import choose_sample, generate_videos
from vrbench.profiling.trackers import write_trace
from vrbench.profiling.views import draw_profile, print_profile
from vrbench.records.files import write_json
from vrbench.scoring.settings import Hardware, ScoreSettings
from vrbench.video.decoders import DECODER_NAMES

TRACED_VIDEOS = 4


def run(config: Config) -> None:
    out = config.path("out")
    names = (field.name for field in fields(ScoreSettings) if field.name != "answer")
    settings = ScoreSettings(**{name: getattr(config, name) for name in names})
    hardware = Hardware(config.device, config.decoder, config.workers, config.batch_size)
    require_choice("decoder", config.decoder, DECODER_NAMES)
    if config.trace and config.tracker == "csrt":
        raise InputError("trace=true can't follow tracker=csrt, which runs in other processes and not in torch")
    out.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory() as scratch, Console(stderr=True).status("Preparing videos") as status:
        if config.dataset or config.videos:
            pairings = pair_run(config).pairings
        else:
            pairings = generate_videos(Path(scratch, "dataset"))
        sample = choose_sample(pairings)
        profile = measure(sample, settings, hardware, Path(scratch), status.update)
        write_json(out / "profile.json", profile.as_json())
        draw_profile(profile, out / "profile.png")
        if config.trace:
            status.update("Tracing")
            write_trace(sample.pairings[:TRACED_VIDEOS], settings, hardware, out / "trace.json")
    print_profile(Console(), profile)
    say(f"Decode-only ceiling: {profile.ceiling:,.0f} frames/s. Profile: {out}")
