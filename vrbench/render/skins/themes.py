"""What belongs together. Each field lists the choices, with commas between; colours are keys of `colours.NAMED`."""

from typing import NamedTuple


class Theme(NamedTuple):
    ground: str
    ground_colours: str
    wall: str
    wall_colours: str
    characters: str
    goals: str
    box: str
    hazards: str
    # For games drawn from colours alone: light enough for black edges to show.
    block_colours: str


THEMES = {
    "garden": Theme(
        "grass", "light green", "hedge", "dark green",
        "fox, rabbit, bear, cat", "flag, star, treasure chest", "crate", "spike pit, fire", "light green",
    ),
    "dungeon": Theme(
        "flagstone", "light gray, beige", "mossy brick wall, brick wall", "slate, dark purple",
        "knight, wizard, ghost, slime", "treasure chest, gem, portal", "crate", "spike pit, saw blade",
        "gray, light gray",
    ),
    "ice": Theme(
        "snow", "pale blue, white", "ice block", "steel blue",
        "penguin, bear, fox, owl", "flag, gem, star", "crate, gift box", "spike pit, saw blade",
        "light blue, pale blue",
    ),
    "desert": Theme(
        "sand", "beige", "brick wall, rock wall", "rust, brown",
        "cat, fox, owl, wizard", "gem, treasure chest, flag", "crate", "spike pit, fire", "tan, beige",
    ),
    "space": Theme(
        "metal", "navy, dark purple", "metal block", "gray, light gray",
        "astronaut, robot, slime", "portal, star, target pad", "cargo box", "spiked mine, saw blade", "lavender, gray",
    ),
    "circuit": Theme(
        "circuit board", "dark teal, navy", "metal block", "teal, gray",
        "robot, ghost", "target pad, portal", "cargo box", "saw blade, spiked mine", "teal, mint",
    ),
    "ocean": Theme(
        "sand", "cream, mint", "rock wall", "teal, slate",
        "octopus, fish, frog", "treasure chest, star, gem", "crate", "spiked mine", "teal, light blue",
    ),
    "candy": Theme(
        "checkered", "pale pink, mint, lavender", "chocolate block", "brown, dark brown",
        "bear, rabbit, slime, cat", "star, gem, flag", "gift box", "spiked mine, saw blade", "pink, lavender",
    ),
    "lava": Theme(
        "flagstone", "gray, slate", "rock wall with glowing cracks", "charcoal",
        "knight, wizard, robot, ghost", "gem, portal", "crate, cargo box", "fire", "rust",
    ),
    "manor": Theme(
        "plank", "tan", "brick wall", "dark purple, navy, dark teal",
        "ghost, cat, owl, frog", "portal, star, target pad", "crate, gift box", "fire, spike pit", "tan, lavender",
    ),
}  # fmt: skip

SPRITE_COLOURS = "red, orange, yellow, lime, green, cyan, blue, purple, magenta, pink, white"
# Tried first, so that a fox is orange wherever orange stands out.
NATURAL_COLOURS = {
    "fox": "orange", "frog": "green, lime", "rabbit": "white, pink", "ghost": "white, cyan", "fish": "orange, blue",
    "astronaut": "white, orange", "penguin": "blue, navy", "wizard": "purple, blue", "bear": "brown, purple",
    "star": "golden, yellow", "treasure chest": "golden, red", "crate": "brown, golden, tan", "flag": "red, blue",
}  # fmt: skip
HAZARD_COLOURS = {"fire": "red", "spike pit": "red", "spiked mine": "red, charcoal", "saw blade": "red"}
