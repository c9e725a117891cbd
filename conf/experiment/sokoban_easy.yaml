# @package _global_
job: experiment
game: sokoban
difficulty: easy
count: 4
out: runs/sokoban_easy
