# @package _global_
job: experiment
game: maze
difficulty: easy
count: 4
out: runs/maze_easy
