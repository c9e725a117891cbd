# @package _global_
# Give runs=[DIR,DIR], or dataset=DIR videos=DIR. With neither, scripted players demonstrate it on `count` new levels.
# options.base=NAME is the condition that the models were trained on.
job: study
study: game
count: 4
out: runs/study_game
