#!/usr/bin/env bash
# Runs the tests in test/ in three lanes, since most of them mostly wait. A lane takes
# one package at a time: more servers than that on two cores make tests late.
set -euo pipefail
cd "$(dirname "$0")/.."

run=(go test -vet=off -timeout 45m -p 1 -count 1)
longest='^TestEndToEnd$'
packages=$(go list ./test/...)
mapfile -t virtual < <(grep -E '/(scenarios|simulation)$' <<<"$packages")
mapfile -t others < <(grep -Ev '/(scenarios|simulation)$' <<<"$packages")

# Each lane gets a process group, so that a signal can be passed to all of it.
set -m
lanes=()
trap 'kill -- "${lanes[@]/#/-}" 2>/dev/null' INT TERM HUP
"${run[@]}" -run "$longest" ./test/e2e &
lanes+=($!)
"${run[@]}" -skip "$longest" "${others[@]}" &
lanes+=($!)
# On a virtual clock nothing can be late, so these take what time the others leave.
nice -n 19 "${run[@]}" "${virtual[@]}" &
lanes+=($!)
set +m

status=0
for lane in "${lanes[@]}"; do
  wait "$lane" || status=$?
done
exit "$status"
