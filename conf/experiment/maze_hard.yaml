# @package _global_
job: experiment
game: maze
difficulty: hard
count: 4
out: runs/maze_hard
