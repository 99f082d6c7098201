# shellcheck shell=bash
# What `run`, `release` and the checks of installing share. A step is a function whose name starts with `step_`.

run_steps() {
  for step in "$@"; do
    if ! declare -F "step_$step" >/dev/null; then
      echo "no such step: $step; the steps are: $(compgen -A function step_ | cut -c6- | xargs)" >&2
      exit 2
    fi
    printf '\n== %s (%d s)\n' "$step" "$SECONDS"
    "step_$step"
  done
}

# Installs those that are missing, from Debian's packages of the same names.
need_programs() {
  local as_root=()
  ! hash "$@" 2>/dev/null || return 0
  [ "$(id -u)" = 0 ] || as_root=(sudo)
  "${as_root[@]}" apt-get update -qq
  "${as_root[@]}" apt-get install -y -qq --no-install-recommends "$@" >/dev/null
}

# Runs a command as a user without Rust would.
without_rust() {
  local folder folders=() kept=
  IFS=: read -ra folders <<<"$PATH"
  for folder in "${folders[@]}"; do
    [ -x "$folder/cargo" ] || [ -x "$folder/rustc" ] || kept+=${kept:+:}$folder
  done
  PATH=$kept "$@"
}
