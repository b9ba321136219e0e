#!/bin/sh
# Unpacks Debian's sources of cmocka and yajl into a folder, for tests that are built for another
# system. It changes nothing outside that folder.
set -eu
[ -e "$1/.unpacked" ] && exit 0
rm -rf "$1"
mkdir -p "$1/apt/lists/partial" "$1/apt/sources"
cd "$1"
# shellcheck disable=SC2016 # apt fills those in
apt-get indextargets --format 'deb-src [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $(REPO_URI) $(RELEASE) main' \
    'Origin: Debian' 'Label: Debian' 'Created-By: Packages' | sort -u >apt/sources/debian.list
own_apt() {
    apt-get -qq -o Dir::Etc::SourceList=/dev/null -o "Dir::Etc::SourceParts=$PWD/apt/sources" \
        -o "Dir::State::Lists=$PWD/apt/lists" -o "Dir::Cache=$PWD/apt" -o APT::Sandbox::User="$(id -un)" "$@"
}
own_apt update
own_apt source --download-only cmocka yajl
for name in cmocka yajl; do dpkg-source --extract "$name"_*.dsc "$name" >/dev/null 2>&1; done
rm -r apt
touch .unpacked
