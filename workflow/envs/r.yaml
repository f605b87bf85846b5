# The R that twinsim installs on first use; see twinsim/r/environment.py.
channels:
  - conda-forge
dependencies:
  - r-base=4.5.3
  - rpy2=3.6.8
  - python=3.12
