# shellcheck shell=bash
# Helpers for the other scripts to source. They write to stderr only, because the stdout of
# scripts/hub belongs to MCP, and they leave the caller's directory as it is.

PROJECT_ROOT=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
CACHE=${XDG_CACHE_HOME:-$HOME/.cache}/harmony-mcp

step() { printf '== %s\n' "$*" >&2; }

die() {
  printf '%s: %s\n' "${0##*/}" "$*" >&2
  exit 1
}

# need_command NAME HINT
need_command() { command -v "$1" >/dev/null || die "$1 is missing: $2"; }

# need_node_modules [DIR]: installs the npm packages unless they were installed from this very lock file.
# shellcheck disable=SC2120 # most callers mean the project's own
need_node_modules() {
  need_command node "install Node.js 20.19 or newer"
  local folder=$PROJECT_ROOT/${1:-.}
  local installed_lock=$folder/node_modules/.installed-lock.json
  cmp -s "$folder/package-lock.json" "$installed_lock" && return
  need_command npm "install it along with Node.js"
  step "Installing npm packages"
  (cd "$folder" && npm ci --include=dev --loglevel=error </dev/null >&2) || die "npm ci failed"
  cp "$folder/package-lock.json" "$installed_lock"
}

# Puts Node.js 22.19 or newer on the PATH: the system's if it is new enough, else conda-forge's.
need_node_22() {
  node -e 'const [a, b] = process.versions.node.split("."); process.exit(a * 1000 + +b < 22019 ? 1 : 0)' && return
  if [[ ! -x $CACHE/node22/bin/node ]]; then
    need_command micromamba "install it, or Node.js 22.19 or newer"
    step "Installing Node.js 22 from conda-forge"
    micromamba create -y -q -p "$CACHE/node22" -c conda-forge 'nodejs=22' >&2 || die "could not install Node.js 22"
  fi
  PATH=$CACHE/node22/bin:$PATH
}

# Exports MCP_PYTHON, a Python that has the official MCP SDK.
need_python_sdk() {
  local wanted=$PROJECT_ROOT/tests/clients/requirements.txt venv=$CACHE/python
  export MCP_PYTHON=$venv/bin/python
  cmp -s "$wanted" "$venv/requirements.txt" && return
  python3 -c 'import ensurepip' 2>/dev/null || need_apt python3-venv
  step "Installing the Python MCP SDK"
  { python3 -m venv --clear "$venv" && "$MCP_PYTHON" -m pip install -q -r "$wanted"; } >&2 || die "pip failed"
  cp "$wanted" "$venv/"
}

# Exports HOME_ASSISTANT, the path of `hass`. Its Python and ruff are beside it.
need_home_assistant() {
  local wanted=$PROJECT_ROOT/tests/home-assistant/requirements.txt prefix=$CACHE/home-assistant
  export HOME_ASSISTANT=$prefix/bin/hass
  cmp -s "$wanted" "$prefix/requirements.txt" && return
  need_command micromamba "install it, for the Python that Home Assistant needs"
  step "Installing Home Assistant"
  rm -rf "$prefix"
  micromamba create -y -q -p "$prefix" -c conda-forge python=3.14 uv >&2 || die "could not install Python 3.14"
  "$prefix/bin/uv" pip install -q --python "$prefix/bin/python" --no-deps --compile-bytecode -r "$wanted" >&2 ||
    die "could not install Home Assistant"
  cp "$wanted" "$prefix/"
}

# on_loopback_alone COMMAND...: runs it in a network namespace of its own.
on_loopback_alone() {
  # shellcheck disable=SC2016 # the inner shell expands them
  unshare --map-root-user --net sh -c 'PATH=$PATH:/usr/sbin ip link set lo up && exec "$@"' sh "$@"
}

# need_apt PACKAGE...: installs those of the Debian packages that are missing.
need_apt() {
  need_command dpkg-query "this step needs Debian, for the packages $*"
  local package missing=() as_root=()
  for package; do
    [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed* ]] || missing+=("$package")
  done
  ((${#missing[@]})) || return 0

  local by_hand="as root, run: apt-get install ${missing[*]}"
  if ((EUID != 0)); then
    need_command sudo "$by_hand"
    as_root=(sudo)
  fi
  step "Installing Debian packages: ${missing[*]}"
  local apt=("${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get -qq)
  { "${apt[@]}" update && "${apt[@]}" install -y --no-install-recommends "${missing[@]}"; } >&2 ||
    die "could not install the packages; $by_hand"
}

# need_rust_component NAME...: adds those of the rustup components that are missing.
need_rust_component() {
  local component installed
  installed=$(cat "$(rustc --print sysroot)/lib/rustlib/components" 2>/dev/null || true)
  for component; do
    grep -qE "^$component(-|$)" <<<"$installed" && continue
    # A toolchain from a distribution keeps no such list, but has its tools on the PATH.
    if ! command -v rustup >/dev/null; then
      need_command "cargo-${component#rust}" "install $component for your Rust toolchain"
      continue
    fi
    step "Adding the Rust component $component"
    rustup component add "$component" >&2 || die "could not add the Rust component $component"
  done
}

# Prints the directory that cargo builds into, wherever its settings have put it.
cargo_target_dir() {
  (cd "$PROJECT_ROOT" && cargo metadata --no-deps --format-version 1) |
    sed -E 's/.*"target_directory":"([^"]*)".*/\1/'
}

# Builds the native library for this machine and exports its path as HARMONY_MCP_NATIVE,
# unless the caller has already named one.
need_native_library() {
  [[ -z ${HARMONY_MCP_NATIVE:-} ]] || return 0
  need_command cargo "install Rust, for example with rustup"
  HARMONY_MCP_NATIVE=$(cargo_target_dir)/debug/libharmony_mcp.so
  [[ -f $HARMONY_MCP_NATIVE ]] || step "Building the native library; the first build takes a few minutes"
  (cd "$PROJECT_ROOT" && cargo build --quiet -p harmony-mcp-napi </dev/null >&2) ||
    die "the native library did not build"
  export HARMONY_MCP_NATIVE
}

# The same for the command, as HARMONY_MCP_COMMAND.
need_harmony_command() {
  [[ -z ${HARMONY_MCP_COMMAND:-} ]] || return 0
  need_command cargo "install Rust, for example with rustup"
  step "Building the command"
  (cd "$PROJECT_ROOT" && cargo build --quiet -p harmony-mcp </dev/null >&2) || die "the command did not build"
  HARMONY_MCP_COMMAND=$(cargo_target_dir)/debug/harmony-mcp
  export HARMONY_MCP_COMMAND
}
