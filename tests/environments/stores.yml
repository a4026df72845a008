# Object stores for loopback: MinIO, which is under the AGPL and is never shipped, and a stand-in for
# Google Cloud Storage.
channels:
  - conda-forge
  - nodefaults
dependencies:
  - minio-server=2025.01.20
  - python=3.12
  - pip
  - pip:
      - gcp-storage-emulator==2026.7.19
