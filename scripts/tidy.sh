#!/bin/sh
# Runs clang-tidy on every core: tidy.sh BUILD_FOLDER FILE...
set -eu
build=$1
shift
printf '%s\n' "$@" | xargs -P "$(nproc)" -n 1 clang-tidy --quiet -p "$build" \
    --extra-arg=-fno-caret-diagnostics
