# Sourced by the other scripts. `prepare EXTRAS` leaves $python naming an interpreter in
# .venv that has this checkout and those extras installed.
root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)

find_python() {
  local candidate
  for candidate in ${PYTHON:-python3 python python3.14 python3.13 python3.12 python3.11}; do
    if "$candidate" -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null; then
      echo "$candidate"
      return
    fi
  done
  echo "Python 3.11 or newer was not found. Install it, or name it in PYTHON." >&2
  return 2
}

prepare() {
  local extras=${1:-} venv="$root/.venv" base wanted
  local stamp="$venv/installed-${extras:-core}"
  python="$venv/bin/python"
  # An editable install holds the checkout's path, so a moved checkout installs again.
  wanted="$root $(cksum <"$root/pyproject.toml")"
  if [ -x "$python" ] && [ "$(cat "$stamp" 2>/dev/null)" = "$wanted" ]; then
    return
  fi
  echo "Installing sgs-jit${extras:+[$extras]} into .venv (needed once)..." >&2
  if ! "$python" -m pip --version >/dev/null 2>&1; then
    base=$(find_python)
    "$base" -m venv --clear "$venv" >&2
  fi
  "$python" -m pip install --quiet --disable-pip-version-check --no-compile \
    --editable "$root${extras:+[$extras]}" >&2
  # pip would do this on one core, and spend half of it on the libraries' own tests.
  "$python" -m compileall -qq -j 0 -x /tests/ "$venv/lib" || true
  echo "$wanted" >"$stamp"
}
