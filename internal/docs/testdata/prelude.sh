# Runs before a page's commands. It creates app.db, and shortens or replaces the commands that
# would take minutes, need the network, or start these tests again.

agentstore() {
  case $1 in
    conform) set -- "$@" --run scenario/late-end ;;
    bench) set -- "$@" --run '^append-1$' --runs 1 --time 1ms ;;
  esac
  "$BIN/agentstore" "$@"
}

make() { command make -C "$ROOT" --dry-run "$@"; }

go() {
  if [ "$1 $2" = 'run ./cmd/agentstore' ]; then
    shift 2
    agentstore "$@"
  elif [ "$1" = doc ]; then
    (cd "$ROOT" && command go "$@")
  else
    # The package, or the module of "go get", must exist.
    for package; do case $package in ./* | github.com/*) break ;; esac; done
    command go -C "$ROOT" list $([ "$1" = get ] && echo -m) "${package%@latest}"
  fi
}

agentstore replay sqlite:app.db "$ROOT/cmd/agentstore/testdata/calls.jsonl" >/dev/null
set -x
