# @package _global_
job: experiment
game: trapfield
difficulty: medium
count: 4
out: runs/trapfield_medium
