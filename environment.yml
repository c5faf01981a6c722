# From the top of the checkout: conda env create -f environment.yml
name: capslib
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.14
  - pip
  - pip:
      - -c constraints.txt
      - -e .
