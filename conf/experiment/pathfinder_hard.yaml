# @package _global_
job: experiment
game: pathfinder
difficulty: hard
count: 4
out: runs/pathfinder_hard
