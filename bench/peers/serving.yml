channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.12
  - pip
  - pip:
      - mlserver==1.7.1
      - uvicorn[standard]
      - uvloop<0.22  # MLServer's workers fail to start on later ones.
      - onnx==1.22.0
      - onnxruntime==1.30.0
      - safetensors
      - xxhash
