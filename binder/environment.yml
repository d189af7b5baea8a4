# Binder reads this file in place of the root's. postBuild then installs the course.
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.12
  - anywidget>=0.9.18
  - ipywidgets>=8.1
  - jupyter_core>=5
  - jupyterlab>=4.3
  - lark>=1.2
  - matplotlib-base>=3.9
  - nbclient>=0.10
  - nbconvert-core>=7.16
  - numpy>=2.0
  - pillow>=10
  - platformdirs>=4
  - psutil>=5.9
  - tqdm>=4.66
  - pip
