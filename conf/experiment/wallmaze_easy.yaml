# @package _global_
job: experiment
game: wallmaze
difficulty: easy
count: 5
out: runs/wallmaze_easy
