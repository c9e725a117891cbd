# The keys, their types and their defaults are in vrbench/jobs/config.py.
defaults:
  - schema
  - _self_
  - protocol: vrbench
  - model: null
  - sampler: null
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

      == Jobs (job=NAME) ==
      score       dataset=DIR videos=DIR|FILE out=DIR [manifest=FILE | pair=picture] [answer=line] [executor=ray] [overwrite=true]
      judge       file=FILE [level=FILE] [game=NAME] [picture=FILE] [answer=motion|line] [out=DIR]
      experiment  +experiment=GAME_DIFFICULTY [dataset=DIR videos=DIR]
      ask         benchmark=NAME dataset=DIR out=DIR model=NAME [model.name=ID] [smoke=true] [max_cost=USD]
      validate    the settings of ask; it sends nothing
      grade       out=DIR [benchmark=vladbench config_file=JSON]
      tables      out=DIR [options.upload=OWNER/NAME]
      fit_tokens  out=DIR
      sample      dataset=DIR out=DIR sampler=NAME [samples=K] [rank=N world_size=N] [answer=line]
      report      runs=[DIR,DIR] out=DIR [imports=[FILE,FILE]] [bundle_videos=true | videos_url=URL] [videos=DIR]
      review      file=CORRECTIONS runs=[DIR,DIR] [out=SITE]
      paper       runs=[DIR,DIR] out=DIR [filmstrips=[VIDEO,VIDEO]]
      curves      runs=[DIR,DIR] out=DIR [log_to=tensorboard,wandb]
      compare     runs=[DIR,DIR] out=DIR [formats=LIST]
      study       +experiment=study_NAME runs=[DIR,DIR] out=DIR
      generate    game=LIST difficulty=LIST count=N [eval_count=N] [skin=LIST] out=DIR, or config_file=YAML
      import      source=FILE|DIR out=DIR [game=NAME] [map_format=NAME] [difficulty=NAME] [skin=LIST]
      profile     [dataset=DIR videos=DIR] out=DIR [trace=true]
      render      dataset=DIR out=DIR [skin=LIST] [resolution=WxH] [fit=pad] [frames=N] [hold=N]
      skin        game=NAME out=DIR [seed=N | theme=PHRASE]
      check_skin  game=NAME skin=DIR
      download    out=DIR [revision=REV | archive=FILE]
      export      dataset=DIR [merge=true] [input_image=frame0] [prompt=TEMPLATE] [answer=line]
                  [trainer=diffsynth|flow_factory|flow_grpo|verl]
      serve       [dataset=DIR] [port=N] [host=ADDRESS] [memory_gb=N]

      == Experiments (+experiment=NAME) ==
      ${vrbench.presets:experiment}

      == Groups (GROUP=NAME) ==
      protocol    ${vrbench.presets:protocol}
      model       ${vrbench.presets:model}
      sampler     ${vrbench.presets:sampler}

      == Settings (key=value) ==
      $CONFIG
