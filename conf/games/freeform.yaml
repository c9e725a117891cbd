class: vrbench.games.freeform.game:Freeform
generator: false  # Its levels are read from pictures.
