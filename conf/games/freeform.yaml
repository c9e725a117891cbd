class: vrbench.games.freeform.game:Freeform
tested: true
generator: false  # Its levels are read from pictures.
