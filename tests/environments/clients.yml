# Unmodified clients of the three protocols, and ONNX's own tools as the oracle for its files.
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.12
  - boto3=1.43
  - pip
  - pip:
      - onnx==1.22.0
      - onnxruntime==1.30.0
      - tritonclient[http]==2.76.0
