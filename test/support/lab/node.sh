#!/usr/bin/env bash
# A Kubernetes cluster that runs real containers, sealed inside its own network,
# mount, PID, IPC and UTS namespaces, with no route out. Needs root, Debian 12,
# cgroup v1, and control-plane.sh beside this file.
#
#   node.sh up [STATE_DIR]                  install what is missing, start, print STATE_DIR
#   node.sh down STATE_DIR                  stop everything, drop the data, keep the logs
#   node.sh kubectl STATE_DIR ARGS...       kubectl against this cluster
#   node.sh exec STATE_DIR COMMAND...       run a host command in the cluster's network
#   node.sh image STATE_DIR NAME:TAG ROOTFS [PROGRAM...]
#                                           load ROOTFS + busybox + the given host programs
#                                           and their libraries as localhost/NAME:TAG
#   node.sh lose STATE_DIR NODE             cut a worker off, and end all that runs on it
#
# Environment:
#   KUBE_ENV     as for control-plane.sh
#   LAB_WORKERS  by default 0: the one node "lab" shares the control plane's namespaces.
#                Otherwise the nodes are node-1 and so on, each in namespaces of its own.
#                Volumes are shared, as network storage is.
set -euo pipefail

SELF=$(realpath "$0")
BIN=${KUBE_ENV:?}/bin
DEB=$KUBE_ENV/debian
NODE_IP=10.244.0.1
WORKERS=$(seq "${LAB_WORKERS:-0}")
export PATH=$DEB/usr/bin:$PATH:/usr/sbin:/sbin

die() { echo "node: $*" >&2; exit 1; }

use_state() {
  STATE=$(realpath -m "$1")
  # These are replaced by private copies inside the cluster's mount namespace.
  case $STATE/ in /run/* | /var/lib/* | /var/log/*) die "STATE_DIR cannot be under /run, /var/lib or /var/log" ;; esac
  NAME=kubelab-$(echo "$STATE" | sha256sum | cut -c1-8) # network namespace and cgroup root
}

# retry SECONDS COMMAND...
retry() {
  local deadline=$((SECONDS + $1)); shift
  until "$@" >/dev/null 2>&1; do
    ((SECONDS < deadline)) || die "timed out waiting for: $*; logs are in $STATE"
    sleep 0.3
  done
}

# The cluster's PID 1, as the host numbers it. Fails when the cluster is not running.
init_pid() {
  local parent pid
  parent=$(cat "$STATE/unshare.pid" 2>/dev/null) && pid=$(pgrep -P "$parent") &&
    grep -qaF -- "$STATE" "/proc/$pid/cmdline" && echo "$pid"
}

# worker_pid NUMBER: likewise.
worker_pid() { pgrep -P "$(pgrep -P "$(init_pid)" -f "^unshare .* worker .* $1\$")"; }

node_pids() {
  local number
  [ -n "$WORKERS" ] || init_pid
  for number in $WORKERS; do worker_pid "$number"; done
}

in_net() {
  nsenter --net="/run/netns/$NAME" env -u HTTP_PROXY -u HTTPS_PROXY -u http_proxy -u https_proxy \
    KUBECONFIG="$STATE/kubeconfig" "$@"
}
k() { in_net "$BIN/kubectl" --kubeconfig "$STATE/kubeconfig" --cache-dir "$STATE/data/kubectl" "$@"; }

install_packages() {
  if [ ! -d "$DEB" ] || ! hash ip iptables conntrack runc pgrep 2>/dev/null; then
    apt-get update -qq
    # None of these ships a service.
    DEBIAN_FRONTEND=noninteractive apt-get -o DPkg::Lock::Timeout=120 install -y -qq --no-install-recommends \
      iproute2 iptables conntrack runc procps >/dev/null
    # These are unpacked, not installed, so that nothing is started or replaced on the host.
    rm -rf "$DEB" "$DEB.new"; mkdir -p "$DEB.new"
    (cd "$DEB.new" && apt-get -qq -o APT::Sandbox::User=root download containerd containernetworking-plugins busybox-static &&
      for deb in *.deb; do dpkg-deb -x "$deb" .; rm "$deb"; done)
    mv "$DEB.new" "$DEB"
  fi
}

# image NAME:TAG ROOTFS [PROGRAM...]: a one-layer image. Its default command sleeps, unless
# IMAGE_CONFIG holds other JSON members for its configuration.
image() {
  local ref=localhost/$1 source=$2 work root program lib applet pid
  local config=${IMAGE_CONFIG:-'"Cmd": ["sleep", "2147483647"]'}
  shift 2
  work=$(mktemp -d "$STATE/data/image.XXXXXX"); root=$work/root
  mkdir -p "$root"/{bin,etc,usr/local/bin}; mkdir -m 1777 "$root/tmp"
  cp "$DEB/bin/busybox" "$root/bin/"
  for applet in $("$root/bin/busybox" --list); do [ "$applet" = busybox ] || ln -s busybox "$root/bin/$applet"; done
  echo 'root:x:0:0::/:/bin/sh' >"$root/etc/passwd"
  for program in "$@"; do
    command -v "$program" >/dev/null || die "no such program: $program"
    program=$(command -v "$program")
    cp -L "$program" "$root/usr/local/bin/"
    for lib in $(ldd "$program" 2>/dev/null | grep -o '/[^ ]*'); do cp -L --parents "$lib" "$root"; done
  done
  cp -a "$source/." "$root/"; chmod 755 "$root"
  tar -C "$root" -cf "$work/layer.tar" .
  cat >"$work/config.json" <<JSON
{"architecture": "$(dpkg --print-architecture)", "os": "linux",
 "config": {"Env": ["PATH=/usr/local/bin:/usr/bin:/bin"], $config},
 "rootfs": {"type": "layers", "diff_ids": ["sha256:$(sha256sum <"$work/layer.tar" | cut -d' ' -f1)"]}}
JSON
  echo "[{\"Config\": \"config.json\", \"RepoTags\": [\"$ref\"], \"Layers\": [\"layer.tar\"]}]" >"$work/manifest.json"
  for pid in $(node_pids); do
    tar -C "$work" -c manifest.json config.json layer.tar |
      nsenter -t "$pid" -a "$DEB/usr/bin/ctr" -n k8s.io images import - >/dev/null
  done
  rm -rf "$work"
}

# write_node_config NUMBER: node 0 is "lab". Each has the pod network 10.244.NUMBER.0/24.
write_node_config() {
  local conf=$STATE/conf/$1
  mkdir -p "$conf/cni" "$STATE/data/$1"/{lib,log,sysctl}
  cat >"$conf/containerd.toml" <<TOML
version = 2
disabled_plugins = ["io.containerd.internal.v1.opt"]
[plugins."io.containerd.grpc.v1.cri"]
  sandbox_image = "localhost/pause:1"
  restrict_oom_score_adj = true
  disable_apparmor = true
[plugins."io.containerd.grpc.v1.cri".cni]
  bin_dir = "$DEB/usr/lib/cni"
  conf_dir = "$conf/cni"
TOML
  cat >"$conf/cni/10-lab.conflist" <<JSON
{"cniVersion": "1.0.0", "name": "lab", "plugins": [{
  "type": "bridge", "bridge": "cni0", "isGateway": true, "hairpinMode": true,
  "ipam": {"type": "host-local", "subnet": "10.244.$1.0/24", "gateway": "10.244.$1.1", "routes": [{"dst": "0.0.0.0/0"}]}}]}
JSON
  cat >"$conf/kubelet.yaml" <<YAML
apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
containerRuntimeEndpoint: unix:///run/containerd/containerd.sock
# Open to anything inside the network namespace; unreachable from outside it.
authentication: {anonymous: {enabled: true}, webhook: {enabled: false}}
authorization: {mode: AlwaysAllow}
cgroupDriver: cgroupfs
cgroupRoot: /$NAME/$1
enforceNodeAllocatable: []
oomScoreAdj: 0
failSwapOn: false
evictionHard: {memory.available: "0%", nodefs.available: "0%", nodefs.inodesFree: "0%", imagefs.available: "0%"}
imageGCHighThresholdPercent: 100
clusterDNS: [$NODE_IP]
clusterDomain: cluster.local
resolvConf: ""
volumePluginDir: /var/lib/kubelet/volume-plugins
YAML
}

write_config() {
  local number
  for number in 0 $WORKERS; do write_node_config "$number"; done
  mkdir -p "$STATE/data/volumes"
  cat >"$STATE/conf/Corefile" <<CORE
.:53 {
  bind $NODE_IP
  errors
  kubernetes cluster.local in-addr.arpa {
    kubeconfig $STATE/kubeconfig lab
    pods insecure
  }
}
CORE
}

# isolate NUMBER HOSTNAME: gives a node what it must not share with the machine, or with another.
isolate() {
  [ $$ = 1 ] || die "$command is internal"
  local data=$STATE/data/$1 key
  unset HTTP_PROXY HTTPS_PROXY http_proxy https_proxy
  hostname "$2"
  mount -t tmpfs tmpfs /run
  mount --bind "$data/lib" /var/lib
  mount --bind "$data/log" /var/log
  mkdir -p /tmp/hostpath_pv # fixed by the host-path provisioner
  mount --bind "$STATE/data/volumes" /tmp/hostpath_pv
  # kubelet would set these for the whole machine. Give it private files to write instead.
  for key in vm/overcommit_memory vm/panic_on_oom kernel/panic kernel/panic_on_oops kernel/keys/root_maxkeys kernel/keys/root_maxbytes; do
    cat "/proc/sys/$key" >"$data/sysctl/${key//\//.}"
    mount --bind "$data/sysctl/${key//\//.}" "/proc/sys/$key"
  done
  mount --make-rshared /

  ip link set lo up
  ip link add cni0 address "02:00:0a:f4:0$1:01" type bridge
  ip addr add "10.244.$1.1/24" dev cni0
  ip link set cni0 up
  sysctl -qw net.ipv4.ip_forward=1 net.bridge.bridge-nf-call-iptables=1 # both per network namespace
}

start_containerd() { containerd --config "$STATE/conf/$1/containerd.toml" >"$STATE/containerd-$1.log" 2>&1 & }

# start_kubelet NUMBER IP KUBECONFIG
start_kubelet() {
  "$BIN/kubelet" --kubeconfig "$3" --config "$STATE/conf/$1/kubelet.yaml" --node-ip "$2" >"$STATE/kubelet-$1.log" 2>&1 &
}

# Likewise. The conntrack table size is machine-wide; 0 leaves it alone.
start_proxy() {
  "$BIN/kube-proxy" --kubeconfig "$3" --proxy-mode iptables --cluster-cidr 10.244.0.0/16 --bind-address "$2" \
    --conntrack-max-per-core 0 --oom-score-adj 0 "${@:4}" >"$STATE/proxy-$1.log" 2>&1 &
}

# route_to_workers [OWN_NUMBER]: a worker's address is 10.244.0.1NUMBER.
route_to_workers() {
  local number
  for number in $WORKERS; do
    [ "$number" = "${1:-}" ] || ip route add "10.244.$number.0/24" via "10.244.0.1$number"
  done
}

# Runs as PID 1 of a worker's namespaces, which lie inside the cluster's.
worker() {
  local address=10.244.0.1$1
  # The other end goes to the control plane's bridge.
  ip link add eth0 type veth peer name "node-$1" netns "/proc/$$/fd/3"
  nsenter --net="/proc/$$/fd/3" ip link set "node-$1" master cni0 up
  exec 3<&-
  isolate "$1" "node-$1"
  ip addr add "$address/24" dev eth0
  ip link set eth0 up
  ip route add 10.96.0.0/16 dev eth0
  route_to_workers "$1"
  start_containerd "$1"
  start_kubelet "$1" "$address" "$STATE/conf/kubeconfig"
  start_proxy "$1" "$address" "$STATE/conf/kubeconfig"
  wait
}

start_workers() {
  local number
  # Here the bridge is a switch between nodes, which translates no address.
  sysctl -qw net.bridge.bridge-nf-call-iptables=0
  route_to_workers
  sed "s/127.0.0.1/$NODE_IP/" "$STATE/kubeconfig" >"$STATE/conf/kubeconfig"
  for number in $WORKERS; do
    unshare --net --pid --fork --kill-child --mount-proc --uts --ipc "$SELF" worker "$STATE" "$number" 3</proc/1/ns/net &
  done
}

# The link goes first, so that no peer is told that its connection has ended.
lose() {
  local pid
  pid=$(worker_pid "${1#node-}") || die "$1 is not running"
  in_net ip link set "$1" down
  kill -KILL "$pid"
}

# Runs as PID 1 of the cluster's namespaces. When it dies, every process and mount goes with it.
init() {
  isolate 0 lab
  ip route add 10.96.0.0/16 dev cni0
  [ -n "$WORKERS" ] || start_containerd 0
  ADVERTISE_IP=$NODE_IP MANAGER_ARGS=--enable-hostpath-provisioner \
    APISERVER_ARGS="--kubelet-preferred-address-types InternalIP ${APISERVER_ARGS:-}" \
    "$(dirname "$SELF")/control-plane.sh" start "$STATE"
  "$BIN/kube-scheduler" --kubeconfig "$STATE/kubeconfig" --secure-port 0 --leader-elect=false >"$STATE/scheduler.log" 2>&1 &
  if [ -n "$WORKERS" ]; then start_workers; else start_kubelet 0 $NODE_IP "$STATE/kubeconfig"; fi
  # The API server and the tests dial Services from here. kube-proxy does nothing until it finds a Node of its name.
  start_proxy 0 $NODE_IP "$STATE/kubeconfig" ${WORKERS:+--hostname-override=node-1}
  "$BIN/coredns" -conf "$STATE/conf/Corefile" >"$STATE/coredns.log" 2>&1 &
  # Host-path volumes are made 0750 root and ignore fsGroup; open them for non-root pods.
  while sleep 0.25; do find /tmp/hostpath_pv -mindepth 1 -maxdepth 1 -perm 750 -exec chmod 777 {} + || :; done
}

cgroup_mounts() { findmnt -rn -t cgroup,cgroup2 -o TARGET; }

up() {
  [ "$(id -u)" = 0 ] || die "needs root"
  [ -d /sys/fs/cgroup/cpuset ] || die "written for cgroup v1"
  [ ! -e "/run/netns/$NAME" ] || die "already up; run down first"
  [ ! -d "$STATE" ] || [ -z "$(ls -A "$STATE")" ] || [ -f "$STATE/.kubelab" ] || die "$STATE is not empty"
  mkdir -p "$STATE"; touch "$STATE/.kubelab"
  install_packages >&2
  rm -f "$STATE"/*.log
  trap down EXIT
  write_config
  local mount group number
  for group in . ${WORKERS:-0}; do
    for mount in $(cgroup_mounts); do mkdir -p "$mount/$NAME/$group"; done
    cat /sys/fs/cgroup/cpuset/cpuset.cpus >"/sys/fs/cgroup/cpuset/$NAME/$group/cpuset.cpus"
    cat /sys/fs/cgroup/cpuset/cpuset.mems >"/sys/fs/cgroup/cpuset/$NAME/$group/cpuset.mems"
  done
  ip netns add "$NAME"
  # Not "ip netns exec": it remounts /sys, which hides the cgroup mounts.
  setsid nsenter --net="/run/netns/$NAME" unshare --pid --fork --kill-child --mount-proc --uts --ipc \
    "$SELF" init "$STATE" </dev/null >"$STATE/init.log" 2>&1 &
  echo $! >"$STATE/unshare.pid"

  for number in ${WORKERS:-0}; do retry 90 grep -q 'successfully booted' "$STATE/containerd-$number.log"; done
  mkdir -p "$STATE/data/empty"
  image pause:1 "$STATE/data/empty"
  [ -n "$WORKERS" ] || retry 90 k wait node/lab --for condition=Ready --timeout 5s
  for number in $WORKERS; do retry 90 k wait "node/node-$number" --for condition=Ready --timeout 5s; done
  k apply -f - >/dev/null <<YAML
apiVersion: storage.k8s.io/v1
kind: StorageClass
metadata: {name: standard, annotations: {storageclass.kubernetes.io/is-default-class: "true"}}
provisioner: kubernetes.io/host-path
YAML
  trap - EXIT
  echo "$STATE"
}

down() {
  [ -f "$STATE/.kubelab" ] || die "$STATE was not made by up"
  local pid mount
  if pid=$(init_pid); then
    kill -KILL "$pid"
    retry 30 test ! -e "/proc/$pid"
  fi
  for mount in $(cgroup_mounts); do
    [ ! -d "$mount/$NAME" ] || retry 10 find "$mount/$NAME" -depth -type d -delete
  done
  if [ -e "/run/netns/$NAME" ]; then
    # Only "exec" puts a process in this namespace, so whatever is left there is ours.
    ip netns pids "$NAME" | xargs -r kill -KILL 2>/dev/null || :
    ip netns delete "$NAME"
  fi
  rm -rf --one-file-system "$STATE"/{data,etcd,conf} "$STATE"/*.pid
}

command=${1:-}
case $command in
  up) use_state "${2:-$(mktemp -d)}"; up ;;
  down | init | worker) use_state "${2:?state dir}"; "$command" "${@:3}" ;;
  kubectl | exec | image | lose)
    use_state "${2:?state dir}"; shift 2
    init_pid >/dev/null || die "no cluster is running in $STATE"
    case $command in kubectl) k "$@" ;; exec) in_net "$@" ;; *) "$command" "$@" ;; esac ;;
  *) die "usage: $0 up [STATE_DIR] | {down|kubectl|exec|image|lose} STATE_DIR ..." ;;
esac
