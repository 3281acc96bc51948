#!/bin/bash
"${@:2}" && exit
status=$?
printf '\nnodepool: step script/%s ended with status %s.\n' "$1" $status | tee /dev/console >&2
exit $status
