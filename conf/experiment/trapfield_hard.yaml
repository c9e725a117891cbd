# @package _global_
job: experiment
game: trapfield
difficulty: hard
count: 4
out: runs/trapfield_hard
