name: mmprof check
description: Fail when a benchmark runs more instructions than its baseline, and annotate the line that grew.
inputs:
  baseline:
    description: The JSON file that `mmprof check --update` wrote, or a recording.
    required: true
  command:
    description: The benchmark, split at spaces outside quotes. Leave it out where `options` has `--bench`.
    required: false
    default: ""
  options:
    description: More options of `mmprof check`, split at spaces outside quotes.
    required: false
    default: ""
  working-directory:
    description: Where to run.
    required: false
    default: .
runs:
  using: composite
  steps:
    - name: Build mmprof, unless it is installed
      shell: bash
      run: |
        if ! command -v mmprof >/dev/null; then
          "$GITHUB_ACTION_PATH/dev" build -Dtests=disabled
          echo "$GITHUB_ACTION_PATH/build/tools/mmprof" >>"$GITHUB_PATH"
        fi
    - name: Run the gate
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        BASELINE: ${{ inputs.baseline }}
        COMMAND: ${{ inputs.command }}
        OPTIONS: ${{ inputs.options }}
      # xargs heeds quotes, and expands nothing.
      run: |
        split() { xargs -r printf '%s\0' <<<"$1" >"$RUNNER_TEMP/mmprof-words"; }
        split "$OPTIONS"
        mapfile -d '' options <"$RUNNER_TEMP/mmprof-words"
        split "$COMMAND"
        mapfile -d '' command <"$RUNNER_TEMP/mmprof-words"
        mmprof check --baseline "$BASELINE" --format github "${options[@]}" -- "${command[@]}"
