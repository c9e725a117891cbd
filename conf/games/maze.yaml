class: vrbench.games.maze:Maze
tested: true
aliases: [regular_maze]
size_key: maze_size
difficulties:
  easy: {maze_size: 7}
  medium: {maze_size: 11}
  hard: {maze_size: 15}
presets:
  default: {min_moves: 3}
  published: {min_moves: 1}
  large: {min_moves: 3}
preset_difficulties:
  large:
    easy: {maze_size: 11, lengths_of: 7}
    medium: {maze_size: 13, lengths_of: 11}
    hard: {maze_size: 15, lengths_of: 15}
