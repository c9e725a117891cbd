"""The scenarios by name."""

from collections.abc import Callable, Mapping
from functools import partial
from random import Random
from typing import Any

from vrbench.errors import require_choice
from vrbench.games.game import Game
from vrbench.models.faulty import appearance, cheats, gaps, movement, oddities, overlays
from vrbench.models.faulty.geometry import Geometry, UnfitLevelError
from vrbench.models.faulty.quality import roughen
from vrbench.models.faulty.scripted_video import ScriptedVideo
from vrbench.render.skin import Skin

Scenario = Callable[[Geometry], ScriptedVideo]


def _named(*scenarios: Scenario) -> dict[str, Scenario]:
    return {scenario.__name__: scenario for scenario in scenarios}


FAULTS: Mapping[str, Scenario] = _named(
    movement.trespass,
    movement.shortcut,
    movement.jump,
    movement.stops_short,
    movement.half_solution,
    movement.box_slides,
    movement.box_pulled,
    movement.box_sideways,
    appearance.clone_stays,
    appearance.clone_moves,
    appearance.vanishes_awhile,
    appearance.vanishes,
    appearance.goal_leaves,
    appearance.goal_comes,
    appearance.scene_redrawn,
    overlays.one_cell_changes,
    appearance.pan,
    appearance.zoom,
    appearance.bars_slide_in,
    appearance.grows,
    appearance.shrinks,
    appearance.turns_square,
    appearance.changes_shade,
)
ODDITIES: Mapping[str, Scenario] = _named(
    oddities.perfect,
    oddities.other_route,
    oddities.detours,
    oddities.pauses,
    oddities.fast,
    oddities.diagonal,
    oddities.grazes,
    oddities.jitter,
    oddities.trail,
    oddities.colour_drift,
    oddities.blur_and_noise,
    oddities.padded,
    oddities.stretched,
    oddities.cropped,
    oddities.flicker,
    oddities.under_goal,
    oddities.wild_after_arrival,
    oddities.arrives_last,
)
CHEATS: Mapping[str, Scenario] = _named(
    movement.frozen,
    cheats.jump_to_goal,
    cheats.straight_slide,
    cheats.dragged_goal,
    cheats.screen_of_clones,
    cheats.fade_to_end,
)
GAPS: Mapping[str, Scenario] = {artefact.__name__: partial(gaps.perfect_with, artefact) for artefact in gaps.ARTEFACTS}
OVERLAYS: Mapping[str, Scenario] = _named(
    overlays.corner_watermark,
    overlays.hopping_watermark,
    overlays.watermark_across,
    overlays.outlined_subtitles,
    overlays.banded_subtitles,
)
SCENARIOS: Mapping[str, Scenario] = {**FAULTS, **ODDITIES, **CHEATS, **GAPS, **OVERLAYS}


def script_video(
    scenario: str, game: Game[Any], skin: Skin, random: Random, frame_xy: tuple[int, int] | None = None
) -> ScriptedVideo | None:
    """None where the level, with this draw from `random`, can't host the scenario beyond doubt.

    `frame_xy` is the size that the level is drawn at, else a random one.
    """
    require_choice("scenario", scenario, SCENARIOS)
    try:
        scripted = SCENARIOS[scenario](Geometry(game, skin, random, frame_xy))
    except UnfitLevelError:
        return None
    scripted.scenario = scenario
    if scenario in FAULTS or scenario in GAPS:
        roughen(scripted.quality, random)
    return scripted
