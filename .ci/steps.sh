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

# Runs a command as a user without Rust would.
without_rust() {
  local folder folders=() kept=
  IFS=: read -ra folders <<<"$PATH"
  for folder in "${folders[@]}"; do
    [ -x "$folder/cargo" ] || [ -x "$folder/rustc" ] || kept+=${kept:+:}$folder
  done
  PATH=$kept "$@"
}
