class: vrbench.games.trapfield:Trapfield
tested: true
size_key: grid_size
difficulties:
  easy: {grid_size: 5, trap_density: 0.2}
  medium: {grid_size: 7, trap_density: 0.3}
  hard: {grid_size: 11, trap_density: 0.35}
presets:
  default: {min_moves: 3, l_route: false}
  published: {min_moves: 2, l_route: true}
  large: {min_moves: 3, l_route: false}
preset_difficulties:
  large:
    easy: {grid_size: 6, lengths_of: 5}
    medium: {grid_size: 7, lengths_of: 7}
    hard: {grid_size: 11, lengths_of: 11}
