# @package _global_
job: experiment
game: pathfinder
difficulty: medium
count: 4
out: runs/pathfinder_medium
