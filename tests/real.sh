#!/usr/bin/env bash
# Runs the tests that need outside programs, after installing those that are missing.
#
#   tests/real.sh [FILTER]           run the tests, or those whose names hold FILTER
#   tests/real.sh --exec COMMAND...  run another command with the programs on PATH
#
# Programs go to $YU_TEST_TOOLS, by default ~/.cache/yu-test-tools. Debian's packages go to the system.
set -euo pipefail

tools=${YU_TEST_TOOLS:-${XDG_CACHE_HOME:-$HOME/.cache}/yu-test-tools}
from_conda=(go-nocgo=1.26 gopls=0.20 rust-src=1.95 shellcheck uv)
from_npm=(@modelcontextprotocol/server-everything@2026.8.31 pyright@1.1.414 typescript@5.9.3 typescript-language-server@5.1.2)
for_api=(buf=1.66 grpcurl=1.9 jq=1.8)
from_pypi=(grpcio==1.86.1 grpcio-status==1.86.1 grpcio-tools==1.86.1)
# These bring a Node.js of their own, so only the editors' tests have them on PATH.
for_editors=(code-server=4.114 nodejs=22 nvim=0.12 lua-language-server=3.17 selene=0.29 stylua=2.5)
# So do these, and the tests of backends would otherwise find them all.
backends=(@anthropic-ai/claude-code@2.1.358 @openai/codex@0.177.4 opencode-ai@1.19.5 @google/gemini-cli@0.72.0
    @earendil-works/pi-coding-agent@1.11.0)

need() {
    "${@:2}" >/dev/null 2>&1 || { echo "tests/real.sh needs $1; install it and try again." >&2; exit 1; }
}

# Runs an installer, which may read $folder, unless the same one has already filled that folder.
once() {
    local folder=$tools/$1 command=${*:2}
    [[ -f $folder/installed && $(<"$folder/installed") == "$command" ]] && return
    rm -rf "$folder"
    "${@:2}"
    echo "$command" >"$folder/installed"
}

conda_install() {
    need "micromamba, to get ${*} from conda-forge" micromamba --version
    micromamba create --quiet --yes --prefix "$folder" --override-channels --channel conda-forge "$@"
}

pip_install() {
    python3 -m venv "$folder"
    "$folder/bin/pip" install --quiet --disable-pip-version-check "$@"
}

backends_install() {
    conda_install nodejs=24 ripgrep
    PATH=$folder/bin:$PATH npm install --silent --global --prefix "$folder" "$@"
}

debian_install() {
    need "$*, and can fetch that only with apt-get" apt-get --version
    local as_root=(env DEBIAN_FRONTEND=noninteractive)
    ((EUID == 0)) || as_root=(sudo "${as_root[@]}")
    "${as_root[@]}" apt-get update -qq
    "${as_root[@]}" apt-get install -qq --no-install-recommends "$@" >/dev/null
}

# The toolchain's, or else the system's. The one on PATH may be a stub of rustup's that fails.
find_rust_analyzer() {
    rustup which rust-analyzer 2>/dev/null || type -P /usr/bin/rust-analyzer
}

install() {
    need "Python with venv" python3 -c 'import ensurepip, venv'
    need "Node.js with npm" npm --version
    need curl curl --version
    once conda conda_install "${from_conda[@]}"
    once api conda_install "${for_api[@]}"
    once python pip_install "${from_pypi[@]}"
    once editors conda_install "${for_editors[@]}"
    once gitea conda_install gitea=1.25
    once backends backends_install "${backends[@]}"
    once npm npm install --silent --global --prefix "$tools/npm" "${from_npm[@]}"
    type podman runc >/dev/null 2>&1 || debian_install podman runc uidmap
    type chromium >/dev/null 2>&1 || debian_install chromium
    find_rust_analyzer >/dev/null || debian_install rust-web-analyzer
    type man >/dev/null 2>&1 || debian_install man-db
    type -P systemd-analyze >/dev/null || debian_install systemd
    mkdir -p "$tools/rust/bin"
    ln -sf "$(find_rust_analyzer)" "$tools/rust/bin/rust-analyzer"
}

mkdir -p "$tools"
{ flock 9; install; } 9>"$tools/lock"
export PATH=$tools/rust/bin:$tools/npm/bin:$tools/conda/bin:$tools/api/bin:$PATH
export YU_TEST_EDITORS=$tools/editors/bin
export YU_TEST_GITEA=$tools/gitea/bin/gitea
export YU_TEST_PYTHON=$tools/python/bin
export YU_TEST_BACKENDS=$tools/backends/bin
export RUST_SRC_PATH=$tools/conda/lib/rustlib/src/rust/library

[[ ${1-} == --exec ]] && exec "${@:2}"
cd "$(dirname "$0")/.."
exec cargo test --workspace --test real -- "$@"
