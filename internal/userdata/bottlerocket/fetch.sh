#!/bin/bash
set -euo pipefail

# Bottlerocket copies standard error to the console, where package marker reads the last line.
fail() {
  echo "nodepool: $1, so this node does not join" >&2
  exit "${2-1}"
}
payload=$(mktemp) step=setup rc=0
trap 'rc=$?; rm -f "$payload"; ((!rc)) || printf "\nnodepool: step %s ended with status %s.\n" "$step" $rc >&2' EXIT

# The host's bundle has the pool's CAs, which a proxy may need.
bundle=/.bottlerocket/rootfs/etc/pki/tls/certs/ca-bundle.crt
if [[ -s $bundle ]]; then export AWS_CA_BUNDLE=$bundle; fi

object=${PAYLOAD_URL#s3://}

# The role's credentials can lag behind the boot.
step=download attempt=1
until aws s3api get-object --bucket="${object%%/*}" --key="${object#*/}" \
  ${PAYLOAD_OWNER:+"--expected-bucket-owner=$PAYLOAD_OWNER"} \
  --cli-connect-timeout 10 --cli-read-timeout 30 "$payload" >/dev/null; do
  rc=$?
  ((attempt < 8)) || fail "cannot fetch $PAYLOAD_URL" $rc
  sleep $((4 * attempt++))
done

step=checksum
if [[ -n $PAYLOAD_SHA256 && $(sha256sum <"$payload") != "$PAYLOAD_SHA256 "* ]]; then
  fail "$PAYLOAD_URL has the wrong checksum"
fi

step=setup
# The API refuses to commit nothing.
if [[ $(<"$payload") != '[settings]' ]]; then apiclient apply <"$payload"; fi
