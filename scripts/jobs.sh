# Sourced to run jobs side by side, so that one uses the cores while another waits.
job_logs=$(mktemp -d)
job_names=()
job_ids=()
trap 'for id in "${job_ids[@]}"; do kill -- "-$id" 2>/dev/null || true; done; rm -r "$job_logs"' EXIT

# start_job NAME COMMAND...: in a process group of its own, which ends when this script does.
start_job() {
    set -m
    "${@:2}" </dev/null >"$job_logs/$1" 2>&1 &
    set +m
    job_names+=("$1")
    job_ids+=("$!")
}

# Prints each job's output when it has ended, and fails if any job did.
finish_jobs() {
    local i failed=()
    for i in "${!job_ids[@]}"; do
        wait "${job_ids[i]}" || failed+=("${job_names[i]}")
        unset "job_ids[i]"
        cat "$job_logs/${job_names[i]}"
    done
    ((${#failed[@]} == 0)) || { printf 'failed: %s\n' "${failed[@]}" >&2 && return 1; }
}
