# Both players that need no key.
kind: scripted
name: perfect,random
