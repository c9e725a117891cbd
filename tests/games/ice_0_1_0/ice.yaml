size_key: rink_size
difficulties:
  easy: {rink_size: 6}
  medium: {rink_size: 9}
  hard: {rink_size: 12}
presets:
  default: {min_moves: 3}
