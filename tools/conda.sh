# Installs conda-forge packages into the user's cache. Sourced by the other scripts; needs no root.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
cache=${JITWELD_TOOLS_DIR:-${XDG_CACHE_HOME:-$HOME/.cache}/jitweld-tools}

die() {
  echo "jitweld set-up: $*" >&2
  exit 1
}

download_micromamba() {
  local exe=$cache/micromamba
  local url=${JITWELD_MICROMAMBA_URL:-https://github.com/mamba-org/micromamba-releases/releases/download/2.9.0-0/micromamba-linux-64}
  local sha256=${JITWELD_MICROMAMBA_SHA256:-366cd9cd8be14df1ab8ed50352a82111082a36686b2d389fdb79a92c3fafb3e3}
  if [[ ! -x $exe ]]; then
    echo "jitweld set-up: downloading micromamba from $url" >&2
    if command -v curl >/dev/null; then curl -fsSL -o "$exe.part" "$url"; else wget -qO "$exe.part" "$url"; fi ||
      die "the download failed. Install micromamba, mamba or conda, then run this again."
    echo "$sha256  $exe.part" | sha256sum --check --status || die "wrong checksum for $url"
    chmod +x "$exe.part" && mv "$exe.part" "$exe"
  fi
  echo "$exe"
}

# install_into PREFIX SPEC...: does nothing if PREFIX holds these packages; redoes an interrupted install.
install_into() {
  local prefix=$1
  shift
  [[ $(cat "$prefix/.ready" 2>/dev/null) != "$*" ]] || return 0
  [[ $(uname -sm) == "Linux x86_64" ]] || die "only Linux x86_64 is set up automatically."
  mkdir -p "$cache"
  (
    flock 9
    [[ $(cat "$prefix/.ready" 2>/dev/null) != "$*" ]] || exit 0
    installer=$(type -P micromamba || type -P mamba || type -P conda || download_micromamba) || exit
    echo "jitweld set-up: installing into $prefix (once)" >&2
    rm -rf "$prefix"
    MAMBA_ROOT_PREFIX=$cache/mamba "$installer" create -q -y -p "$prefix" \
      -c conda-forge --override-channels "$@" >&2 </dev/null || die "could not install: $*"
    echo "$*" >"$prefix/.ready"
  ) 9>"$cache/.lock"
}

# Installs environment.yml and sets $prefix to it.
install_environment() {
  local specs
  mapfile -t specs < <(sed -n '/^dependencies:/,$s/^  - //p' "$root/environment.yml")
  command -v g++ >/dev/null || specs+=(gxx=13)
  prefix=$cache/env-$(echo "${specs[*]}" | sha256sum | cut -c1-12)
  install_into "$prefix" "${specs[@]}"
}
