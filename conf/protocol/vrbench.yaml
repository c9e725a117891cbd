# @package _global_
protocol_name: vrbench
