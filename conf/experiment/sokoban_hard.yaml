# @package _global_
job: experiment
game: sokoban
difficulty: hard
count: 4
out: runs/sokoban_hard
