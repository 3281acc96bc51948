#!/usr/bin/env bash
# Builds an archive of the command line in bin/dist for each platform, and
# their checksums.
#
# Usage: hack/archive.sh VERSION LDFLAGS OS/ARCH...
set -euo pipefail
cd "$(dirname "$0")/.."

version=$1 ldflags=$2
shift 2
dist=$PWD/bin/dist
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
rm -f "$dist"/*.tar.gz "$dist/SHA256SUMS"
mkdir -p "$dist"

for platform; do
  os=${platform%/*} arch=${platform#*/}
  name=nodepool_${version}_${os}_$arch
  program=nodepool$(GOOS=$os GOARCH=$arch go env GOEXE)
  GOOS=$os GOARCH=$arch go build -ldflags "$ldflags" -o "$work/$name/$program" ./cmd/nodepool
  cp LICENSE "$work/$name"
  tar -C "$work/$name" -czf "$dist/$name.tar.gz" "$program" LICENSE
  echo "bin/dist/$name.tar.gz"
done

cd "$dist"
files=(*) # The archives, and the install file of make push.
if command -v sha256sum >/dev/null; then sha256sum -- "${files[@]}"; else shasum -a 256 -- "${files[@]}"; fi >SHA256SUMS
