# Answers by chance, from `seed`.
kind: scripted
name: random
