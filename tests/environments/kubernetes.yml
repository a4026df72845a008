channels:
  - conda-forge
  - nodefaults
dependencies:
  - etcd
  - kubernetes-client=1.34.3
  - kubernetes-node=1.34.3
  - kubernetes-server=1.34.3
