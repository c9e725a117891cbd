# @package _global_
job: experiment
game: pathfinder
difficulty: easy
count: 4
out: runs/pathfinder_easy
