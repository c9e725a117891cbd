# @package _global_
job: experiment
game: wallmaze
difficulty: medium
count: 5
out: runs/wallmaze_medium
