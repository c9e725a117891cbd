class: vrbench.games.wallmaze:Wallmaze
tested: true
by_default: false
size_key: grid_size
difficulties:
  easy: {grid_size: 4}
  medium: {grid_size: 6}
  hard: {grid_size: 8}
presets:
  default: {min_moves: 3}
  published: {min_moves: 3}  # VR-Bench has no such game. This lets one job make every game.
  large: {min_moves: 3}
preset_difficulties:
  large:
    easy: {grid_size: 5, lengths_of: 4}
    medium: {grid_size: 6, lengths_of: 6}
    hard: {grid_size: 8, lengths_of: 8}
