# @package _global_
# Give runs=[DIR,DIR], or dataset=DIR videos=DIR. With neither, scripted players demonstrate it on `count` new levels.
job: study
study: length
count: 4
samples: 2
out: runs/study_length
