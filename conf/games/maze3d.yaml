class: vrbench.games.maze3d.game:Maze3D
tested: true
aliases: [3d_maze, 3dmaze, maze3d_new]
size_key: grid_size
max_dry_draws: 3000
difficulties:
  easy: {grid_size: [6, 6, 5]}
  medium: {grid_size: [8, 8, 7]}
  hard: {grid_size: [10, 10, 9]}
presets:
  default: {layout: varied}
  published: {layout: published}
  large: {layout: varied}
preset_difficulties:
  large:
    easy: {grid_size: [8, 8, 7], route_moves: [4, 6]}
    medium: {route_moves: [7, 9]}
    hard: {route_moves: [10, 12]}
