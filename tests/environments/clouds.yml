# For the cloud back ends: moto, botocore's service models, and Google's protos. conda-forge's
# google-cloud-aiplatform lacks some of its dependencies.
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.12
  - moto=5.1.22
  - botocore=1.43
  - pip
  - pip:
      - google-cloud-aiplatform==2.7.0
      - google-cloud-logging==3.17.0
