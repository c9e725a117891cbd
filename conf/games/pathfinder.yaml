class: vrbench.games.pathfinder.game:Pathfinder
tested: true
aliases: [irregular_maze]
size_key: image_size  # Above 1024 the image holds more roads. Below it, they shrink with the image.
max_dry_draws: 3000
difficulties:
  easy: {difficulty: easy}
  medium: {difficulty: medium}
  hard: {difficulty: hard}
presets:
  default: {clear_junctions: true, stored_route: shortest}
  published: {clear_junctions: false, stored_route: fewest_roads}
  large: {clear_junctions: true, stored_route: shortest}
