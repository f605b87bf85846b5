# The manual's site. `make docs` builds it in site/, and fails on any broken link or anchor.
site_name: twinsim
site_description: Simulation studies in R and Python, and a checker for ports from R to Python
strict: true
validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn
# The site can then be read from the disk. Only its search needs a server, such as `mkdocs serve`.
use_directory_urls: false
hooks: [manual/hooks.py]
extra_css: [style.css]

theme:
  name: readthedocs
  highlightjs: false  # It would be loaded from another host. Pygments colours the code instead.

markdown_extensions:
  - pymdownx.arithmatex: {generic: true}
  - pymdownx.highlight: {noclasses: true, pygments_style: default}
  - pymdownx.superfences
  - toc:
      permalink: true
      toc_depth: 3
      # The same anchors as in the repository's viewer.
      slugify: !!python/object/apply:pymdownx.slugs.slugify {kwds: {case: lower}}

nav:
  - index.md
  - Tutorials:
      - tutorials/study.md
      - tutorials/script.md
      - tutorials/port.md
  - How to:
      - how-to/install.md
      - how-to/scenarios.md
      - how-to/methods.md
      - how-to/model-fits.md
      - how-to/simdesign.md
      - how-to/real-data.md
      - how-to/power.md
      - how-to/sample-size.md
      - how-to/own-measures.md
      - how-to/curves.md
      - how-to/precision.md
      - how-to/failures.md
      - how-to/reruns.md
      - how-to/theory.md
      - how-to/python.md
      - how-to/fits.md
      - how-to/python-and-r.md
      - how-to/read-results.md
      - how-to/figures.md
      - how-to/paper.md
      - how-to/cluster.md
      - how-to/summarize.md
      - how-to/port-results.md
      - how-to/port-package.md
  - Reference:
      - reference/config.md
      - reference/commands.md
      - reference/api.md
  - Methods and measurements:
      - Studies:
          - interface.md
          - config.md
          - scripts.md
          - simdesign.md
          - fit_methods.md
          - fits.md
          - solving.md
          - crosscheck.md
          - reuse.md
      - Results:
          - measures.md
          - results.md
          - report.md
          - figures.md
          - summarize.md
      - Ports:
          - porting.md
          - harvest.md
          - port_rules.md
          - look_alikes.md
      - The bundled studies:
          - studies/james_stein.md
          - studies/poisson.md
          - studies/stopped_bernoulli.md
          - studies/event_probability.md
          - estimators.md
      - The program:
          - install.md
          - clusters.md
          - speed.md
          - architecture.md
