# Sourced to run jobs side by side, so that one uses the cores while another waits.
job_logs=$(mktemp -d)
job_names=()
job_ids=()

stop_jobs() {
    local id
    for id in "${job_ids[@]}"; do
        kill -- "-$id" 2>/dev/null && wait "$id" || true
    done
    rm -r "$job_logs"
}
trap stop_jobs EXIT

# start_job NAME COMMAND...: its output is printed in one piece when it ends, or is stopped.
start_job() {
    set -m # a process group for each job, so that stopping it stops its servers too
    (
        log=$job_logs/$1
        trap 'cat "$log"' EXIT
        ("${@:2}") </dev/null >"$log" 2>&1
    ) &
    set +m
    job_names+=("$1")
    job_ids+=("$!")
}

# Waits for all jobs, and fails if any did.
finish_jobs() {
    local i failed=()
    for i in "${!job_ids[@]}"; do
        wait "${job_ids[i]}" || failed+=("${job_names[i]}")
        unset "job_ids[i]" "job_names[i]"
    done
    ((${#failed[@]} == 0)) || { printf 'failed: %s\n' "${failed[@]}" >&2 && return 1; }
}
