#!/usr/bin/env bash
# Runs a command on ROOT under the layer CASE/disk, which keeps what is written. The whole
# is at CASE/root. Run it in a mount namespace of its own. SIGTERM cuts the power.
set -euo pipefail
root=$1 case=$2
shift 2

# The machine's systemd and kubelet take over their cgroups, so they get new ones. These
# are below our own, so that every limit on us still holds.
groups=()
while IFS=: read -r _ controller path; do
  mount=/sys/fs/cgroup/${controller#name=}
  [[ -n $controller || ! -d ${mount}unified ]] || mount+=unified
  [[ -d $mount$path ]] || continue
  group=$mount${path%/}/nodepool-join-$$
  mkdir "$group"
  groups+=("$group")
  [[ $controller != cpuset ]] || for file in cpus mems; do cat "$group/../cpuset.$file" >"$group/cpuset.$file"; done
done </proc/self/cgroup
trap 'for _ in {1..50}; do find "${groups[@]}" -depth -type d -delete 2>/dev/null && break; sleep 0.1; done' EXIT

mkdir -p "$case/work" "$case/root"
mount -t tmpfs tmpfs /run
mount -t overlay overlay -o "lowerdir=$root,upperdir=$case/disk,workdir=$case/work" "$case/root"
(
  for group in "${groups[@]}"; do echo "$BASHPID" >"$group/cgroup.procs"; done
  exec timeout --kill-after=10 600 "$@"
) &
trap 'kill $!; wait $! || true' TERM
wait $!
