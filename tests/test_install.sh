#!/bin/sh
# Installs the build in $1, and uses it from outside in every supported way.
set -eux
source=$(cd "$(dirname "$0")/consumer" && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cmake --install "$1" --prefix "$work/prefix" >/dev/null
cd "$work"
export PKG_CONFIG_PATH="$work/prefix/lib/pkgconfig"
parts='lapse-opengl lapse-overlay lapse-vulkan'
strict='-Wall -Wextra -Wpedantic -Wshadow -Wconversion -Wundef -Werror'

works() {
    "$1" run.lapse
    prefix/bin/lapse report run.lapse | grep -q 'particle .* 50 '
    rm run.lapse
}

for compiler in 'gcc -std=c11' 'clang -std=c11' 'g++ -x c++ -std=c++11 -Wold-style-cast' \
    'clang++ -x c++ -std=c++11 -Wold-style-cast'; do
    # shellcheck disable=SC2046,SC2086
    $compiler $strict -O2 "$source/main.c" $(pkg-config --cflags --libs $parts) -o shared
    works ./shared

    # Compiled out, it needs no library and leaves no trace, even without optimisation.
    # shellcheck disable=SC2086
    $compiler $strict -DLAPSE_DISABLE -Iprefix/include "$source/main.c" -o disabled
    ./disabled run.lapse
    if nm disabled | grep -i lapse || grep particle disabled; then exit 1; fi
done

# shellcheck disable=SC2046,SC2086
gcc -static "$source/main.c" $(pkg-config --static --cflags --libs $parts) -o static
works ./static

cmake -S "$source" -B consumer -DCMAKE_PREFIX_PATH="$work/prefix" >/dev/null
cmake --build consumer >/dev/null
works consumer/consumer

for version in 5.1 5.4; do
    LUA_CPATH="prefix/lib/lua/$version/?.so" "lua$version" -e 'assert(require("lapse").frame() == 1)'
    # shellcheck disable=SC2046
    gcc "$source/lua_host.c" $(pkg-config --cflags --libs "lapse-lua$version" "lua$version") -o lua_host
    ./lua_host
done

# A name that is not constant would stick at its first value, so it must not compile.
printf '#include <lapse/lapse.h>\nvoid f(const char *name) { LAPSE_SCOPE(name); }\n' >bad.c
for compiler in gcc 'g++ -x c++'; do
    if $compiler -Iprefix/include -c bad.c 2>/dev/null; then exit 1; fi
done

if nm -D --defined-only prefix/lib/liblapse.so | grep -v ' lapse_'; then exit 1; fi
