# @package _global_
job: experiment
game: maze
difficulty: medium
count: 4
out: runs/maze_medium
