#!/usr/bin/env bash
# Runs Kubernetes with one node, and MinIO, in the present folder, until its input ends. Its kubelet
# asks for no login: start it only in network, mount and process namespaces of its own.
set -eu
here=$PWD hub=10.99.0.1 etcd=http://127.0.0.1:2379
(($$ == 1))

# The kubelet must not change this machine's sysctls, cgroups or folders.
for folder in /proc/sys/vm /proc/sys/kernel; do
  mount --bind $folder $folder
  mount -o remount,bind,ro $folder
done
for folder in $(findmnt -rn -t cgroup,cgroup2 -o TARGET); do mount -o remount,bind,ro "$folder"; done
for folder in /run /var/lib /var/log /opt; do mount -t tmpfs tmpfs $folder; done
for setting in vm/overcommit_memory=1 kernel/panic=10 kernel/panic_on_oops=1; do
  file=$(mktemp -p /run)
  echo "${setting#*=}" >"$file"
  mount --bind "$file" "/proc/sys/${setting%=*}"
done

MINIO_UPDATE=off MINIO_BROWSER=off MINIO_CALLHOME_ENABLE=off MINIO_ROOT_USER=$AWS_ACCESS_KEY_ID \
  MINIO_ROOT_PASSWORD=$AWS_SECRET_ACCESS_KEY \
  minio server --quiet --certs-dir minio-certs --address $hub:9000 store &

openssl genrsa -out accounts.key 2048
echo not-a-credential,admin,1,system:masters >tokens.csv
etcd --data-dir /run/etcd --listen-client-urls $etcd --advertise-client-urls $etcd \
  --listen-peer-urls http://127.0.0.1:2380 &
kube-apiserver --etcd-servers=$etcd --cert-dir=certs --bind-address=127.0.0.1 \
  --advertise-address=127.0.0.1 --endpoint-reconciler-type=none \
  --service-cluster-ip-range=127.1.0.0/24 --token-auth-file=tokens.csv --authorization-mode=RBAC \
  --service-account-issuer=test --service-account-key-file=accounts.key \
  --service-account-signing-key-file=accounts.key &
kubectl config set-cluster test --server=https://127.0.0.1:6443 \
  --certificate-authority="$here/certs/apiserver.crt"
kubectl config set-credentials test --token=not-a-credential
kubectl config set-context test --cluster=test --user=test
kubectl config use-context test
until kubectl get --raw /readyz; do sleep .3; done
shared=(--kubeconfig="$KUBECONFIG" --leader-elect=false --secure-port=0)
kube-controller-manager "${shared[@]}" --service-account-private-key-file=accounts.key \
  --root-ca-file=certs/apiserver.crt &
kube-scheduler "${shared[@]}" &

# An image that holds only BusyBox.
mkdir -p net image/bin
cp /bin/busybox image/bin
ln -s busybox image/bin/sh
tar -C image -cf layer.tar .
cat >config.json <<END
{"architecture": "amd64", "os": "linux", "config": {"Cmd": ["/bin/busybox", "sleep", "9999"]},
 "rootfs": {"type": "layers", "diff_ids": ["sha256:$(sha256sum <layer.tar | cut -c-64)"]}}
END
echo '[{"Config": "config.json", "RepoTags": ["localhost/box:1"], "Layers": ["layer.tar"]}]' >manifest.json
tar -cf image.tar manifest.json config.json layer.tar

cat >net/pods.conflist <<END
{"cniVersion": "0.4.0", "name": "pods", "plugins": [{"type": "bridge", "bridge": "br0",
 "ipam": {"type": "host-local", "subnet": "10.99.0.0/24"}}]}
END
printf '#!/bin/sh\nexec runc --rootless=true "$@"\n' >rootless-runc
chmod +x rootless-runc
cat >containerd.toml <<END
version = 2
root = "$here/containerd"
[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "localhost/box:1"
disable_cgroup = true
disable_apparmor = true
restrict_oom_score_adj = true
cni = {bin_dir = "/usr/lib/cni", conf_dir = "$here/net"}
containerd.runtimes.runc = {runtime_type = "io.containerd.runc.v2", options = {BinaryName = "$here/rootless-runc"}}
END
cat >kubelet.yaml <<END
apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
address: 127.0.0.1
cgroupsPerQOS: false
enforceNodeAllocatable: []
failSwapOn: false
makeIPTablesUtilChains: false
resolvConf: ""
imageGCHighThresholdPercent: 100
evictionHard: {memory.available: 1Mi}
authentication: {anonymous: {enabled: true}}
authorization: {mode: AlwaysAllow}
END
containerd -c containerd.toml &
until ctr -n k8s.io images import image.tar; do sleep .3; done
kubelet --config kubelet.yaml --kubeconfig "$KUBECONFIG" --node-ip $hub --hostname-override localhost &
until kubectl get serviceaccount default && kubectl wait --for=condition=Ready node/localhost; do
  sleep .3
done
touch ready
cat
