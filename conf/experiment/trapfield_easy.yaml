# @package _global_
job: experiment
game: trapfield
difficulty: easy
count: 4
out: runs/trapfield_easy
