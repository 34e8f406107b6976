#!/usr/bin/env bash
# Makes the release archive for this machine's architecture, with its checksum, and prints its path.
#
#   dist/archive.sh FOLDER [FLAG...]    the flags are for `cargo install`, such as --debug
#
# The archive is laid out as a prefix, so that unpacking it into ~/.local installs it.
set -euo pipefail
umask 022

out=$(realpath -m "${1:?usage: dist/archive.sh FOLDER [FLAG...]}")
source=$(realpath "$(dirname "$0")/..")
stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT

for crate in yuctl yud; do
    cargo install --locked --no-track --path "$source/$crate" --root "$stage" "${@:2}"
done
cd "$stage"
ln -s yuctl bin/yu

mkdir -p share/{bash-completion/completions,zsh/site-functions,fish/vendor_completions.d,systemd/user,doc/yu/proto}
for name in yuctl yu; do
    "bin/$name" completions bash >"share/bash-completion/completions/$name"
    "bin/$name" completions zsh >"share/zsh/site-functions/_$name"
    "bin/$name" completions fish >"share/fish/vendor_completions.d/$name.fish"
done
bin/yuctl manual share/man/man1 >&2
ln -s yuctl.1 share/man/man1/yu.1
cp "$source/dist/yud.1" share/man/man1
cp "$source"/systemd/* share/systemd/user
cp -r "$source"/{README*.md,CHANGELOG.md,LICENSE,docs} share/doc/yu
cp -r "$source/proto/yu" share/doc/yu/proto

version=$(bin/yuctl --version)
name=yu-${version##* }-$(uname -m)-linux
mkdir -p "$out"
# Folders are left out, so that unpacking changes the mode of none that exists.
find bin share ! -type d | LC_ALL=C sort |
    tar --create --gzip --file "$out/$name.tar.gz" --files-from - --transform "s,^,$name/,S" \
        --owner 0 --group 0 --numeric-owner --mode u+rw,go=rX
cd "$out"
sha256sum "$name.tar.gz" >"$name.tar.gz.sha256"
echo "$out/$name.tar.gz"
