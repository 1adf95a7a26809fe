site_name: HDGP
site_description: Why Gaussian processes fail in high dimensions, and how to fit them anyway.
use_directory_urls: false  # so that site/index.html works without a server

theme:
  name: material
  font: false  # Material would load its fonts from another host
  features: [navigation.tabs, navigation.sections, navigation.footer, content.code.copy]
  palette:
    - { media: "(prefers-color-scheme: light)", scheme: default }
    - { media: "(prefers-color-scheme: dark)", scheme: slate }

validation:
  omitted_files: warn
  unrecognized_links: warn
  anchors: warn

markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences
  - toc: { permalink: true, toc_depth: 3 }

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [.]
          options:
            docstring_options: { warn_missing_types: false, returns_multiple_items: false }
            docstring_section_style: list
            filters: ["!^_"]
            heading_level: 3
            members_order: source
            merge_init_into_class: true
            separate_signature: true
            show_bases: false
            show_root_full_path: false
            show_root_heading: true
            show_source: false

nav:
  - Home: index.md
  - Tutorials:
      - tutorials/scientist.md
      - tutorials/lecturer.md
      - tutorials/researcher.md
  - How to:
      - Tables and fits:
          - how-to/read-a-file.md
          - how-to/rank-inputs.md
          - how-to/untidy-measurements.md
          - how-to/predict.md
          - how-to/fit-arrays.md
          - how-to/export.md
          - how-to/figures.md
      - Experiments:
          - how-to/suggest.md
          - how-to/campaign.md
          - how-to/results.md
          - how-to/constraints.md
          - how-to/molecules.md
          - how-to/earlier-campaigns.md
          - how-to/when-to-stop.md
      - Research:
          - how-to/diagnose.md
          - how-to/optimize.md
          - how-to/optuna.md
          - how-to/own-parts.md
          - how-to/sweeps.md
          - how-to/integrate.md
          - how-to/train.md
      - Machines:
          - how-to/serve.md
          - how-to/gpu.md
  - Course:
      - course/plan.md
      - course/student-sheet.md
      - course/key.md
  - Reference:
      - reference/api.md
      - reference/command.md
      - reference/dashboard.md
      - reference/tables.md
      - reference/strategies.md
      - reference/problems.md
      - reference/formats.md
      - reference/limits.md
  - Methods:
      - methods/vanishing.md
      - methods/fit.md
      - methods/verdict.md
      - methods/engine.md
      - methods/quadrature.md
      - model-card.md
      - benchmarks.md
  - architecture.md
