#!/usr/bin/env bash
# Fetches or builds each named tool once, into a cache that is keyed by its pin,
# and links it into bin/tools.
#
# Usage: hack/tools.sh TOOL... [--optional TOOL...]
#
# An optional tool that cannot be had is a warning, and its tests skip. With
# CI=true it is an error.
set -euo pipefail

KUBERNETES_VERSION=1.34.3
KUBERNETES_MIRROR=${KUBERNETES_MIRROR:-https://dl.k8s.io/release}
PYTHON_TOOLS=(moto=5.1.22 flask=3.1 flask-cors=6.0 cfn-lint=1.47)
TOFU=(opentofu=1.11.5 terraform-provider-aws=6.46.0)

cd "$(dirname "$0")/.."
cache=${XDG_CACHE_HOME:-$HOME/.cache}/nodepool
mkdir -p "$cache" bin/tools

have() { command -v "$1" >/dev/null; }
fail() { echo "$*" >&2; exit 1; }
sha256() { if have sha256sum; then sha256sum; else shasum -a 256; fi | cut -d' ' -f1; }

# link NAME TARGET swaps the link in one step, so a running test never misses it.
link() {
  [[ -e $2 ]] || fail "$2 does not exist"
  [[ $(readlink "bin/tools/$1") != "$2" ]] || return 0
  ln -s "$2" "bin/tools/.$1.$$"
  mv -fT "bin/tools/.$1.$$" "bin/tools/$1" 2>/dev/null || mv -fh "bin/tools/.$1.$$" "bin/tools/$1"
}

# once NAME PIN COMMAND... sets dir to the cache folder for that pin, and runs
# COMMAND with it as the last argument unless an earlier run finished.
once() {
  local name=$1 pin=$2
  shift 2
  dir=$cache/$name-$(echo "$(uname -sm) $pin" | sha256 | cut -c1-12)
  (
    if have flock; then flock 9; fi
    [[ -e $dir && -e $dir.done ]] && exit
    echo "Setting up $name, once, in $dir" >&2
    rm -rf "$dir" "$dir.done"
    "$@" "$dir" 9>&- >/dev/null
    touch "$dir.done"
  ) 9>"$dir.lock"
}

# tool_go NAME ARG... runs go in a tool's module, with the toolchain that it pins.
tool_go() {
  GOTOOLCHAIN=go$(awk '$1 == "go" {print $2}' "tools/$1/go.mod") GOFLAGS=-buildvcs=false GOOS='' GOARCH='' \
    go -C "tools/$1" "${@:2}"
}

go_pin() { cat "tools/$1/go.mod" "tools/$1/go.sum"; }

go_build() {
  CGO_ENABLED=$2 tool_go "$1" build -o "$4/$1" -ldflags "-s -w$3" "$(awk '$1 == "tool" {print $2}' "tools/$1/go.mod")"
}

# go_tool NAME [CGO] [LDFLAGS]
go_tool() {
  once "$1" "$(go_pin "$1") $*" go_build "$1" "${2:-0}" "${3:+ $3}"
  link "$1" "$dir/$1"
}

# The local control plane installs Crossplane's CRDs and roles from its module.
copy_crossplane_module() {
  local module=github.com/crossplane/crossplane/v2
  tool_go crossplane-core mod download "$module"
  mkdir -p "$1"
  cp -R "$(tool_go crossplane-core list -m -f '{{.Dir}}' "$module")/cluster" "$1"
  chmod -R u+w "$1"
}

conda_create() {
  have micromamba || fail "micromamba is not on PATH"
  micromamba create --quiet --yes --override-channels --channel conda-forge "${@:1:$#-1}" --prefix "${!#}"
}

# conda_tool PROGRAM SPEC...
conda_tool() {
  local program=$1
  shift
  if ! have micromamba && have "$program"; then
    link "$program" "$(command -v "$program")"
    return
  fi
  once "${1%%=*}" "$*" conda_create "$@"
  link "$program" "$dir/bin/$program"
}

download_kubernetes() {
  local url
  url=$KUBERNETES_MIRROR/v$KUBERNETES_VERSION/bin/linux/$(go env GOHOSTARCH)/$1
  mkdir -p "$2"
  curl --fail --silent --show-error --location --retry 3 --output "$2/$1" "$url"
  [[ $(sha256 <"$2/$1") == "$(curl --fail --silent --show-error --location --retry 3 "$url.sha256")" ]] ||
    fail "$url does not match its checksum"
  chmod +x "$2/$1"
}

kubernetes_tool() {
  if have "$1"; then
    link "$1" "$(command -v "$1")"
  elif [[ $(uname -s) != Linux ]]; then
    fail "$1 needs Linux"
  elif have micromamba; then
    conda_tool "$1" "kubernetes-server=$KUBERNETES_VERSION" "kubernetes-client=$KUBERNETES_VERSION"
  else
    once "$1" "$KUBERNETES_VERSION" download_kubernetes "$1"
    link "$1" "$dir/$1"
  fi
}

# conda-forge's Prometheus lacks promtool, and installing Debian's starts a server.
unpack_promtool() {
  have apt-get || fail "promtool is not on PATH"
  mkdir -p "$1"
  (
    cd "$1"
    apt-get -qq -o APT::Sandbox::User="$(id -un)" download prometheus
    dpkg-deb --fsys-tarfile prometheus_*.deb | tar -x ./usr/bin/promtool
    rm prometheus_*.deb
  )
}

# write_cfn_lint PYTHON DIR calls the entry point that the package declares.
# conda-forge's own launcher imports a module that does not exist.
write_cfn_lint() {
  mkdir -p "$2"
  printf '#!/usr/bin/env bash\nexec %q -W ignore -c %q "$@"\n' "$1" \
    'import sys; from cfnlint.runner import main; sys.exit(main())' >"$2/cfn-lint"
  chmod +x "$2/cfn-lint"
  "$2/cfn-lint" --version
}

# script_tool NAME SCRIPT links the folder that a script fills.
script_tool() {
  once "$1" "$(cat "$2")" bash "$2"
  link "$1" "$dir"
}

install_tool() {
  case $1 in
  ignition)
    echo '#include <blkid/blkid.h>' | cc -E - >/dev/null 2>&1 || fail "Ignition needs a C compiler and libblkid-dev"
    go_tool ignition 1 '-X github.com/coreos/ignition/v2/internal/distro.selinuxRelabel=false'
    ;;
  crossplane-core)
    # Without its version, Crossplane refuses every package that asks for one.
    go_tool "$1" 0 "-X github.com/crossplane/crossplane-runtime/v2/pkg/version.version=$(
      awk '$1 == "github.com/crossplane/crossplane/v2" {print $2}' tools/crossplane-core/go.mod
    )"
    ;;
  crossplane-module)
    once "$1" "$(go_pin crossplane-core)" copy_crossplane_module
    link "$1" "$dir"
    ;;
  kube*) kubernetes_tool "$1" ;;
  aws) conda_tool aws awscli=2.36 ;;
  argocd) conda_tool argocd argocd-cli=3.4.3 ;;
  redis-server) conda_tool redis-server redis-server=8.8.0 ;;
  kustomize) conda_tool kustomize kustomize=5 ;;
  tofu)
    # The tests install the AWS provider from this folder alone, never from a registry.
    once opentofu "${TOFU[*]}" conda_create "${TOFU[@]}"
    link tofu "$dir/bin/tofu"
    link tofu-plugins "$dir/plugins"
    ;;
  shellcheck) conda_tool shellcheck shellcheck=0.11 ;;
  pwsh) conda_tool pwsh powershell=7.6 ;;
  moto_server) conda_tool moto_server "${PYTHON_TOOLS[@]}" ;;
  cfn-lint)
    if have micromamba; then
      once moto "${PYTHON_TOOLS[*]}" conda_create "${PYTHON_TOOLS[@]}"
      once cfn-lint "$dir" write_cfn_lint "$dir/bin/python"
      link cfn-lint "$dir/cfn-lint"
    else
      conda_tool cfn-lint "${PYTHON_TOOLS[@]}"
    fi
    ;;
  promtool)
    if have promtool; then
      link promtool "$(command -v promtool)"
    else
      once promtool debian unpack_promtool
      link promtool "$dir/usr/bin/promtool"
    fi
    ;;
  cloud-init-root) script_tool "$1" hack/cloud-init.sh ;;
  boot-root)
    [[ $EUID == 0 ]] || fail "the root file system for real boots can only be built by root"
    script_tool "$1" hack/boot-root.sh
    ;;
  *)
    [[ -f tools/$1/go.mod ]] || fail "there is no tool named $1"
    go_tool "$1"
    ;;
  esac
}

optional=false
for name; do
  if [[ $name == --optional ]]; then
    optional=true
    continue
  fi
  # Not "if install_tool": a condition would turn off errexit inside it.
  set +e
  (set -e; install_tool "$name")
  status=$?
  set -e
  if ((status != 0)); then
    [[ $optional == true && ${CI:-} != true ]] || fail "error: cannot set up $name"
    echo "warning: cannot set up $name; the tests that need it will skip" >&2
  fi
done
