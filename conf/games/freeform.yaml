class: vrbench.games.freeform:Freeform
generator: false  # Its levels are read from pictures.
