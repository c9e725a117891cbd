# mkdocs serve shows the manual, and mkdocs build writes it to site/. The pages load nothing from the network.
site_name: vrbench
strict: true
use_directory_urls: false  # So that the built site also opens from a folder.
exclude_docs: |
  /make_*.py
  __pycache__/
validation:
  omitted_files: warn
  unrecognized_links: warn
  anchors: warn

theme:
  name: material
  font: false
  features: [content.code.copy, navigation.footer, navigation.sections]

markdown_extensions:
  - pymdownx.superfences
  - toc: {permalink: true}

nav:
  - Start: index.md
  - Tutorials:
      - tutorials/judge-one-video.md
      - tutorials/benchmark-a-model.md
      - tutorials/train-with-the-reward.md
      - tutorials/examine-a-language-model.md
  - Judging: [judging.md, scoring.md, referee.md, metrics.md, decoders.md]
  - Levels: [games.md, generating.md, new-game.md]
  - Training: [rewards.md, trainers.md, video-models.md]
  - Language models: [questions.md, vladbench.md, physvista.md]
  - Results: [report.md, statistics.md, speed.md, clusters.md]
  - Reference:
      - glossary.md
      - settings.md
      - api.md
      - formats.md
      - architecture.md
      - upgrading.md
      - migrating.md
      - credits.md
