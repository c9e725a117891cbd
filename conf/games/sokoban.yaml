class: vrbench.games.sokoban.game:Sokoban
tested: true
size_key: board_size
difficulties:
  easy: {board_size: 5, num_boxes: 1}
  medium: {board_size: 8, num_boxes: 1}
  hard: {board_size: 12, num_boxes: 1}
presets:
  default: {min_moves: 3}
  published: {min_moves: 1}
  large: {min_moves: 3}
preset_difficulties:
  large:
    easy: {board_size: 9, lengths_of: 5}
    medium: {board_size: 10, lengths_of: 8}
    hard: {board_size: 12, lengths_of: 12}
