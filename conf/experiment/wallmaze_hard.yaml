# @package _global_
job: experiment
game: wallmaze
difficulty: hard
count: 5
out: runs/wallmaze_hard
