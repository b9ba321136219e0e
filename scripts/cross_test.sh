#!/bin/sh
# Builds the library for another system, and tests it in an emulator:
# cross_test.sh windows|aarch64 BUILD_FOLDER LAPSE_COMMAND [CTEST_OPTION...]
set -eu
system=$1
build=$(realpath -m "$2")
command=$(realpath "$3")
shift 3
scripts/test_sources.sh "$build/sources"

# Only Vulkan's headers, without this machine's C library beside them.
mkdir -p "$build/vulkan_headers"
for folder in vulkan vk_video; do ln -sfn "/usr/include/$folder" "$build/vulkan_headers/$folder"; done

cmake -S . -B "$build/$system" -G Ninja --log-level=WARNING --no-warn-unused-cli --toolchain "cmake/$system.cmake" \
    -DLAPSE_BUILD_TESTS=ON -DCMAKE_COMPILE_WARNING_AS_ERROR=ON -DLAPSE_COMMAND="$command" \
    -DLAPSE_TEST_SOURCES="$build/sources" -DLAPSE_vulkan_INCLUDE_DIR="$build/vulkan_headers"
cmake --build "$build/$system"

set -- ctest --test-dir "$build/$system" --parallel 2 --output-on-failure --no-tests=error "$@"
[ "$system" = windows ] || exec "$@"

# Wine's folder links to the whole file system, so it stays out of the project. Starting its
# services first keeps them from holding on to a test's output.
WINEPREFIX=$(mktemp -d)
export WINEPREFIX WINEDEBUG=-all WINEDLLOVERRIDES='mscoree,mshtml=' LC_ALL=C.UTF-8
trap 'wineserver --kill; wineserver --wait; rm -rf "$WINEPREFIX"' EXIT
wineserver --persistent
xvfb-run --auto-servernum sh -c 'wine wineboot >/dev/null 2>&1 && exec "$@"' sh "$@"
