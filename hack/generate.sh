#!/usr/bin/env bash
# Writes everything that derives from the Go types in apis/, and from the table of fields.
# With --check, fails if that changed any file.
set -euo pipefail
cd "$(dirname "$0")/.."

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

checksums() { find apis package docs/api.md docs/fields.md -type f -exec cksum {} + | sort -k3; }
[[ ${1:-} != --check ]] || checksums >"$work/before"

bin/tools/controller-gen object crd paths=./apis/... output:crd:dir="$work/crds"

# Crossplane makes NodePool's CRD from the XRD. The provider ships the others.
pools=$work/crds/nodepool.crossplane.io_nodepools.yaml
go run ./hack/xrdgen "$pools" apis
rm -rf "$pools" package/provider/crds
mv "$work/crds" package/provider/crds

bin/tools/crd-ref-docs --log-level=error --config=hack/crd-ref-docs.yaml --source-path=apis \
  --renderer=markdown --max-depth=20 --output-path=docs/api.md

go run ./hack/fieldsdoc docs/fields.md

if [[ ${1:-} == --check ]] && ! checksums | diff "$work/before" -; then
  echo "These generated files were stale, and have been written again: commit them." >&2
  exit 1
fi
