# Gives the reference answer.
kind: scripted
name: perfect
