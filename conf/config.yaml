# The keys, their types and their defaults are in vrbench/jobs/config.py.
defaults:
  - schema
  - _self_
  - protocol: vrbench
  - override hydra/job_logging: none
  - override hydra/hydra_logging: none

hydra:
  output_subdir: null
  run:
    dir: .
  job:
    chdir: false
  help:
    app_name: vrbench
    template: |-
      vrbench: an evaluation engine for visual reasoning

        vrbench +experiment=maze_hard
        vrbench dataset=DIR videos=DIR out=DIR [tracker=NAME] [device=auto|cpu|cuda] [protocol=paper]

      == Groups (protocol=NAME, +experiment=NAME) ==
      $APP_CONFIG_GROUPS
      == Settings (key=value) ==
      $CONFIG
