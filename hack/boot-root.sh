#!/usr/bin/env bash
# Builds the root file system that test/boot starts: Debian 12 with systemd,
# cloud-init, the AWS CLI and containerd. It needs root and debootstrap.
set -euo pipefail

root=${1:?usage: boot-root.sh DIR}
suite=bookworm
if [[ -n $(ls -A "$root" 2>/dev/null) ]]; then
  echo "$root is not empty" >&2
  exit 1
fi

# The mirror that apt uses for this suite, or else debootstrap's own.
# shellcheck disable=SC2016 # apt expands the format.
mirror=$(apt-get indextargets --format '$(REPO_URI)' "Codename: $suite" 'Origin: Debian' 2>/dev/null | sort -u | head -n 1 || true)

# The suite's AWS CLI imports python3-cffi-backend without depending on it.
debootstrap --variant=minbase \
  --include=systemd-sysv,dbus,cloud-init,awscli,python3-cffi-backend,ca-certificates,jq,containerd,runc,containernetworking-plugins \
  "$suite" "$root" ${mirror:+"$mirror"}
rm -f "$root"/var/cache/apt/archives/*.deb
