"""Every number that a verdict turns on. A unit is the width of the player's box, which is a cell on a grid."""

# Reading moves

# A factor on `Game.top_speed`, since that is approximate and both ends of a step have tracking error.
SPEED_SLACK = 1.35
# Units a frame: the way round one blocked cell. A limit that reaches it can't tell that way from a hop.
PINNING_SPEED = 4.0
# Units a frame that no route raises the limit past, or two frames would solve any level.
HIGHEST_SPEED = 5.0
# A factor: a way along moves may be this much longer than the step that was seen, as a diagonal's is.
CORNERING = 1.45
# Units into a move that can't be taken back, short of which to return is only a wobble: it hasn't left its cell.
COMMITTED = 0.45
# The same for a push: a nudge that tracking error or a lean on the box could give.
COMMITTED_PUSH = 0.15
# Frames either side whose steps stand in for one that a turn has shortened.
TURN_FRAMES = 2
# Across a gap the player may go this factor faster than its mean pace over so many frames before or after.
GAP_HASTE, PACE_FRAMES = 1.5, 8
# Shares of the way to the goal that may be covered unseen: without a doubt, and at all.
DOUBTFUL_UNSEEN_SHARE, MOST_UNSEEN_SHARE = 0.3, 0.6
# Units between the points at which a move is sampled.
SPACING = 0.125
# Units: how deep a centre may go into a wall, and how near one it must come for an unexplained move to be laid to it.
GRAZE, BRUSH = 0.27, 0.1
# Units from a move: the player's on a grid (a cell's corner, grazed), and a box's (well short of another cell).
REACH_ON_GRID, BOX_REACH = 0.92, 0.35
# Units from a move along one axis of a grid: half a cell, and a graze into the next.
AXIS_REACH = 0.5 + GRAZE
# Units between the centres, along both axes, within which the player is in a box.
IN_BOX = 0.3
# Units that a pushed box may be farther from the player than in the move, and out of its place beside it.
PUSH_AHEAD, PUSH_ASKEW = 0.36, 0.58
# Units: a reading may be this much farther from a sighting than the nearest, or this much to avoid stirring.
TIE, JITTER = 0.25, 0.1
# Units squared of misfit that a unit of travel costs.
EFFORT = 0.3
# Units short of the goal's zone that still count: tracking error, and a guess at where an unseen mover went.
ARRIVAL_SLACK, UNSEEN_ARRIVAL_SLACK = 0.03, 0.1
# Units that a winning move may have left to go outside the goal's zone, where a game wins elsewhere.
LAST_LINK = 1.01 * SPACING
# Units that a winning move may have left to go at an arrival: this factor on the zone's radius, and this much more.
FINISH_FACTOR, FINISH_SLACK = 1.5, 0.35
# Units: a player that stays this near its first place only trembles.
STILL = 0.4

# Naming what moves after the reading has broken off

# Units: how deep the straight line between two sightings may go into a wall.
UNSEEN_GRAZE = 0.45
# Units between the centres in a push: the least and the most along one axis, and the most along the other.
PUSH_NEAREST, PUSH_FARTHEST, PUSH_ASIDE = 0.35, 1.4, 0.55
# Units that a box may slide or be pulled in all.
MAX_SLIDE, MAX_PULL = 0.38, 0.4
HALF_CELL = 0.5

# What is seen

# Frames: a fault of appearance must last longer.
FLICKER_FRAMES = 4
# Frames: a new look must last longer, since a sprite is squashed or blurred for a few at every turn.
MORPH_FRAMES = 7
# Units: the side of the map of visited squares, and how far from the player's centre a trail may spread.
MAX_UNITS, TRAIL_REACH = 128, 0.3
# From 0 to 1. Less round sightings are streaks, and more unlike ones are something else.
ROUND, MAX_UNLIKENESS = 0.3, 0.7
# Units: a sighting this near a mover is that mover. A goal may be dragged along, so it is told apart sooner.
OWN_REACH, GOAL_REACH, FLIP_REACH = 0.7, 0.3, 0.6
# On a trail or an overlay, a clone must have this strength, and at most this much more unlikeness than the player.
TRAIL_CLONE_STRENGTH, TRAIL_CLONE_UNLIKENESS = 0.75, 0.15
# The share of the goal that must be gone from its place before it is looked for elsewhere.
GOAL_GONE = 0.5
# Units: a mover this near the goal may cover part of it, or that share.
GOAL_COVER_REACH, GOAL_HIDE_REACH = 1.2, 0.8
# Units: where other things look like the goal, it has moved only if it is seen this near its place.
GOAL_DEPARTURE = 1.5
# The share of the level that may not match, before the camera's fit and the goal's place mean little.
REDRAWN_MISFIT = 0.3
# Units: a player this near the start may be under its marker.
MARKER_REACH = 0.7
# On a foreign level, a player may be gone for this many frames if it is back within these units.
BLINK_FRAMES, BLINK_REACH = 2 * FLICKER_FRAMES, 0.9
# The strength under which a player is fading.
FADING = 0.6
# Level sizes: more than registration wobbles.
CAMERA_SHIFT = 0.03
# Unlikeness that is a new look: a floor, plus a factor on the first frame's.
MORPH_FLOOR, MORPH_FACTOR = 0.075, 3
# A sprite of less clarity than a plain disc shares colours with the scene, and this factor on that raises the floor.
PLAIN_CLARITY, BLEND_FACTOR = 0.48, 0.5
# Units: looks are judged only this far inside the ground, and with no other sprite within the band.
MORPH_MARGIN, CROWD_NEAREST, CROWD_FARTHEST = 0.15, 0.3, 1.1

# Gaps and other levels

# Shares of a video's usual contrast, and of its usual colour, under which a frame is a gap.
DIM, PALE = 0.8, 0.7
# The share of the picture's contrast under which a fault may come of the fading itself.
FADED = 0.7
# A grey opening is a gap, and is not judged in grey, while it is under this share of a video.
BRIEFLY_GREY = 1 / 3
# Shares of the level that may not match in its first frame: at all, and if some of its ground looks flipped.
MAX_FIRST_MISFIT, MAX_FLIPPED_MISFIT = 0.35, 0.2
# The same, if the goal and the player are both gone from their places as well.
MAX_DESERTED_MISFIT = 0.15
# The share of a wrong first frame's misfit that a later one with flipped ground may keep, and be of the level.
REDEEMING_MISFIT = 0.5
# The strength, where 1 is a whole cell's, under which ground flipped from the outset may be a slip of the camera.
PLAINLY_FLIPPED = 0.7
# Units from where the level has it at which a mover or the goal is somewhere else.
OUT_OF_PLACE = 0.6

# Overlays

# Strokes along one changed stretch of a line that make it lettering. New maze3d cubes with many edges can pass for it.
LEAST_STROKES = 8
# Units that such a stretch must exceed, since a detailed player and its box have as many.
SHORTEST_LETTERING = 2.4
# The share of the lines, and of the level, that an overlay may take up.
MOST_OVERLAID = 0.35
# Level sizes: how far a logo or a band may reach past its lettering.
OVERLAY_REACH = 0.06
# The most unlikeness that a player or a box has under an overlay. More is the overlay's own doing.
OVERLAID_UNLIKENESS = 0.3
# A changed cell's unlikeness to the level's nearest tile: the most in the open, and under an overlay.
MAX_TILE_UNLIKENESS, OVERLAID_TILE_UNLIKENESS = 0.25, 0.08

# Doubts

# Clarity, from 0 to 0.5. The share of the level that may not match.
MIN_CLARITY, MAX_MISFIT = 0.05, 0.5
# The share of the frames that may match poorly, or lack the player.
MAX_UNSEEN = 0.25
# With no colour: the grey levels by which the player must differ from its ground, and the unlikeness that it may have.
MIN_GREY_CONTRAST, MAX_GREY_UNLIKENESS = 20, 0.4
# Units from its centre that a player that has grown may reach.
BODY_REACH = 1.2
# Frames a second under which a jump may be a quick run whose frames were dropped.
SMOOTH_FPS = 15
