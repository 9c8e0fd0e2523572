# shellcheck shell=bash
set -euo pipefail
umask 077

# Empty on a node. Tests point it at a scratch folder.
ROOT=${CLUSTERWIRE_ROOT:-}
export PATH=$PATH:/usr/local/bin:/usr/sbin:/sbin

fail() {
  echo "clusterwire: $*" >&2
  exit 1
}

# retry TRIES COMMAND...: two seconds apart, until it succeeds.
retry() {
  local tries=$1
  shift
  until "$@"; do
    tries=$((tries - 1))
    [ "$tries" -gt 0 ] || return 1
    sleep 2
  done
}

# put PATH: standard input to that file, whole or not at all.
put() {
  (umask 022 && mkdir -p "$ROOT${1%/*}")
  cat >"$ROOT$1.new"
  mv "$ROOT$1.new" "$ROOT$1"
}
