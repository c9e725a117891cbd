class: vrbench.games.trapfield:Trapfield
size_key: grid_size
difficulties:
  easy: {grid_size: 5, trap_density: 0.2}
  medium: {grid_size: 7, trap_density: 0.3}
  hard: {grid_size: 11, trap_density: 0.35}
presets:
  default: {min_moves: 3, l_route: false}
  published: {min_moves: 2, l_route: true}
