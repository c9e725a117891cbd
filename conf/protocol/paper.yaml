# @package _global_
# As the VR-Bench paper had it.
protocol_name: paper
tracker: csrt
referee: false
threshold: 0.05
num_samples: 1000
solutions: videos
unscored_as_zero: false
