# @package _global_
job: experiment
game: sokoban
difficulty: medium
count: 4
out: runs/sokoban_medium
