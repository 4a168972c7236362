# Runs named checks, and prints one line for each. Sourced by tests/consumers/run and tests/platforms/run.
# Sets $work, a folder that is removed at the end, and what tools/conda.sh sets.

source "$(dirname "${BASH_SOURCE[0]}")/../../tools/conda.sh"
work=$(mktemp -d)
trap 'wait; clean_up || true; chmod -R u+w "$work"; rm -rf "$work"' EXIT
clean_up() { :; }

# Inside a check: ends it as skipped.
skip() {
  echo "$*"
  exit 77
}

# check NAME COMMAND...: runs the command in a new folder, and stops it at its first failure.
check() {
  local name=$1 folder status
  shift
  folder=$(mktemp -d -p "$work")
  # Not `( ... ) || ...`, which would turn -e off inside.
  set +e
  (
    set -e
    cd "$folder"
    "$@"
  ) >"$folder.log" 2>&1 </dev/null
  status=$?
  set -e
  case $status in
    0) echo "ok: $name" ;;
    77) echo "skipped: $name: $(tail -n 1 "$folder.log")" ;;
    *)
      touch "$work/failed"
      printf 'FAILED: %s\n%s\n' "$name" "$(tail -n 200 "$folder.log" | sed 's/^/    /')"
      ;;
  esac
}

# Starts a command once fewer than JOBS (by default 2) are running.
in_background() {
  while (($(jobs -pr | wc -l) >= ${JOBS:-2})); do wait -n || true; done
  (
    trap '[[ $? == 0 ]] || { echo "FAILED: $*"; touch "$work/failed"; }' EXIT
    "$@"
  ) &
}

# Waits for all, and fails if a check did.
finish() {
  wait
  [[ ! -e $work/failed ]]
}

# prints PATTERN COMMAND...: the command succeeds, and its output matches.
prints() {
  local pattern=$1
  shift
  "$@" 2>&1 | tee output.txt
  grep -Eq "$pattern" output.txt
}
