# The environment of `mlflow run`. It must not install the project itself: MLflow reuses an environment for as long
# as this file's text stays the same, so an installed copy would go stale. The versions are those of requirements.txt.
name: cmsm
channels:
  - conda-forge
dependencies:
  - python=3.15
  - pip
  - pip:
      - --constraint requirements.txt
      - click==8.5.1
      - filelock==4.7.0
      - gitpython==3.2.1
      - jinja2==3.1.6
      - llvmlite==0.50.0
      - matplotlib==3.11.2
      - mlflow==3.19.0
      - numba==0.68.1
      - numpy==2.5.5
      - openpyxl==3.1.5
      - optuna==5.1.0
      - orjson==3.13.0
      - pandas==3.1.2
      - pooch==1.9.0
      - psutil==7.2.2
      - pyarrow==26.0.1
      - pyyaml==6.0.5
      - requests==2.34.2
      - scikit-learn==1.10.0
      - scipy==1.18.1
      - sqlalchemy==2.1.11
      - starlette==1.11.2
      - tabulate==0.10.0
      - textblob==0.20.1
      - threadpoolctl==3.8.0
      - tqdm==4.70.2
      - uvicorn==0.59.1
      - vadersentiment==3.3.2
