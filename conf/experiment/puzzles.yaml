# @package _global_
# With no dataset, `count` levels of each game and difficulty are generated under `out`.
defaults:
  - override /model: scripted

job: ask
benchmark: puzzles
count: 2
out: runs/puzzles
