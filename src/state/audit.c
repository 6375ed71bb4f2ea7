#include "state/audit.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <unistd.h>
#include <xxhash.h>

#include "base/clock.h"
#include "base/iso8601.h"
#include "base/map.h"
#include "base/version.h"
#include "state/folder.h"

enum { NANOS_PER_MS = 1000 * 1000 };

static lp_status locate(const char *location, lp_arena *arena, const char **folder,
                        const char **path, lp_error *err)
{
    const char *state;
    LP_TRY(lp_state_folder(arena, &state, err));
    LP_TRY_ALLOC(*folder = lp_arena_format(arena, "%s/audit", state), err);
    const uint64_t hash = XXH64(location, strlen(location), 0);
    LP_TRY_ALLOC(*path = lp_arena_format(arena, "%s/%016" PRIx64 ".jsonl", *folder, hash), err);
    return LP_OK;
}

static lp_status report(const char *action, const char *path, int code, lp_error *err)
{
    return code == 0 ? LP_OK
                     : lp_fail(err, LP_IO, "cannot %s the audit log %s: %s", action, path,
                               strerror(code));
}

/* These two return zero or an errno. */
static int write_fully(int file, lp_cursor bytes)
{
    for (size_t done = 0; done < bytes.len;) {
        const ssize_t written = write(file, bytes.data + done, bytes.len - done);
        if (written < 0 && errno != EINTR) {
            return errno;
        }
        done += written > 0 ? (size_t)written : 0;
    }
    return 0;
}

static int append_line(int file, lp_cursor line)
{
    /* Where a file system has no locks, O_APPEND still keeps each write in one piece. */
    (void)flock(file, LOCK_EX);
    char last = '\n';
    const off_t size = lseek(file, 0, SEEK_END);
    const bool is_torn = size > 0 && pread(file, &last, 1, size - 1) == 1 && last != '\n';
    int code = is_torn ? write_fully(file, lp_cursor_of_text("\n")) : 0;
    if (code == 0) {
        code = write_fully(file, line);
    }
    (void)flock(file, LOCK_UN);
    return code;
}

static lp_json *new_record(lp_audit *audit, const char *event, lp_arena *arena)
{
    lp_buffer time = {0};
    lp_iso_format_timestamp((lp_int128)lp_clock_now_ms() * NANOS_PER_MS, &time);
    lp_buffer_byte(&time, 'Z');
    lp_json *record = lp_json_object(arena);
    lp_json_set_integer(arena, record, "audit_version", LP_AUDIT_VERSION);
    lp_json_set_text(arena, record, "event", event);
    lp_json_set_text(arena, record, "run", audit->run);
    lp_json_set(arena, record, "time",
                time.failed ? NULL : lp_json_string(arena, lp_buffer_bytes(&time)));
    lp_buffer_release(&time);
    return record;
}

static lp_status append(lp_audit *audit, const lp_json *record, lp_error *err)
{
    LP_TRY_ALLOC(record, err);
    lp_buffer line = {0};
    lp_status status = lp_json_write(record, LP_JSON_COMPACT, &line, err);
    lp_buffer_byte(&line, '\n');
    if (status == LP_OK) {
        status = lp_buffer_check(&line, err);
    }
    if (status == LP_OK) {
        const int code = append_line(audit->descriptor, lp_buffer_bytes(&line));
        status = report("write", audit->path, code, err);
    }
    lp_buffer_release(&line);
    return status;
}

static lp_status append_durably(lp_audit *audit, const lp_json *record, lp_error *err)
{
    LP_TRY(append(audit, record, err));
    return report("write", audit->path, fsync(audit->descriptor) == 0 ? 0 : errno, err);
}

lp_status lp_audit_begin(lp_audit *audit, const char *location, const char *table_id, lp_json *plan,
                         lp_error *err)
{
    lp_arena *arena = &audit->arena;
    const char *folder;
    const char *path;
    LP_TRY(locate(location, arena, &folder, &path, err));
    LP_TRY_NOTE(lp_state_make_folder(folder, err), err, "opening the audit log");
    audit->descriptor = open(path, O_RDWR | O_APPEND | O_CREAT | O_CLOEXEC, 0600);
    LP_TRY(report("open", path, audit->descriptor < 0 ? errno : 0, err));
    audit->path = path;
    lp_state_sync_folder(folder);
    lp_uuid_new(audit->run);

    const char *engine = lp_arena_format(arena, "lakepack/%s", lp_version());
    LP_TRY_ALLOC(engine, err);
    lp_json *record = new_record(audit, "begin", arena);
    lp_json_set_text(arena, record, "location", location);
    lp_json_set_text(arena, record, "table_id", table_id);
    lp_json_set_text(arena, record, "engine", engine);
    lp_json_set(arena, record, "plan", plan);
    return append_durably(audit, record, err);
}

lp_status lp_audit_add_files(lp_audit *audit, lp_json *files, lp_error *err)
{
    lp_arena scratch = {0};
    lp_json *record = new_record(audit, "deleted", &scratch);
    lp_json_set(&scratch, record, "files", files);
    const lp_status status = append(audit, record, err);
    lp_arena_release(&scratch);
    return status;
}

lp_status lp_audit_end(lp_audit *audit, const lp_audit_vacuum *run, lp_error *err)
{
    lp_arena *arena = &audit->arena;
    lp_json *record = new_record(audit, "end", arena);
    lp_json_set_text(arena, record, "outcome", run->outcome);
    lp_json_set_boolean(arena, record, "in_table_history", run->in_table_history);
    lp_json_set_integer(arena, record, "versions_expired", run->versions_expired);
    lp_json_set_integer(arena, record, "files_deleted", run->files_deleted);
    lp_json_set_integer(arena, record, "bytes_deleted", run->bytes_deleted);
    lp_json_set_integer(arena, record, "files_failed", run->files_failed);
    return append_durably(audit, record, err);
}

void lp_audit_close(lp_audit *audit)
{
    if (audit->path) {
        close(audit->descriptor);
    }
    lp_arena_release(&audit->arena);
    *audit = (lp_audit){0};
}

typedef struct {
    const char *location;
    const char *table_id;
    lp_arena *arena;
    lp_map runs; /* by id, in the order of their starts */
} reader;

static lp_status read_begin(reader *r, const lp_json *record, lp_error *err)
{
    const char *table_id = lp_json_text_or(record, "table_id", "");
    lp_int128 nanos;
    /* A table that was dropped and made again has the same location, and another id. */
    if (strcmp(table_id, r->table_id ? r->table_id : "") != 0 ||
        !lp_iso_parse_timestamp(lp_cursor_of_text(lp_json_text_or(record, "time", "")), &nanos)) {
        return LP_OK;
    }
    lp_audit_vacuum *run = LP_NEW(r->arena, lp_audit_vacuum, 1);
    const char *id = lp_arena_text(r->arena, lp_json_text_or(record, "run", ""));
    lp_map_entry *entry = run && id ? lp_map_insert(&r->runs, lp_cursor_of_text(id)) : NULL;
    LP_TRY_ALLOC(entry, err);
    entry->value = run;
    run->started_ms = (int64_t)(nanos / NANOS_PER_MS);
    LP_TRY_ALLOC(run->engine = lp_arena_text(r->arena, lp_json_text_or(record, "engine", "")), err);
    return LP_OK;
}

/* A run that never ended is known by these alone. */
static void read_deleted(lp_audit_vacuum *run, const lp_json *files)
{
    for (size_t i = 0; i < lp_json_count(files); i++) {
        const int64_t size = LP_MAX(lp_json_integer_or(lp_json_at(files, i), "size", 0), 0);
        run->files_deleted++;
        run->bytes_deleted += LP_MIN(size, INT64_MAX - run->bytes_deleted);
    }
}

static lp_status read_end(reader *r, lp_audit_vacuum *run, const lp_json *record, lp_error *err)
{
    run->in_table_history = lp_json_boolean_or(record, "in_table_history", false);
    run->versions_expired = lp_json_integer_or(record, "versions_expired", 0);
    run->files_deleted = lp_json_integer_or(record, "files_deleted", 0);
    run->bytes_deleted = LP_MAX(lp_json_integer_or(record, "bytes_deleted", 0), 0);
    run->files_failed = lp_json_integer_or(record, "files_failed", 0);
    run->outcome = lp_arena_text(r->arena, lp_json_text_or(record, "outcome", ""));
    return run->outcome ? LP_OK : lp_no_memory(err);
}

static lp_status read_line(reader *r, lp_cursor line, lp_arena *scratch, lp_error *err)
{
    lp_json *record;
    const lp_status status = lp_json_parse(line, scratch, &record, err);
    if (status != LP_OK) {
        return status == LP_CORRUPT ? LP_OK : status;
    }
    const int64_t version = lp_json_integer_or(record, "audit_version", 0);
    if (version > LP_AUDIT_VERSION) {
        return lp_fail(err, LP_REFUSED,
                       "a newer lakepack wrote the audit log of %s: audit_version is %" PRId64,
                       r->location, version);
    }
    const char *event = lp_json_text_or(record, "event", "");
    lp_audit_vacuum *run = lp_map_get(&r->runs, lp_json_text_or(record, "run", ""));
    if (run && strcmp(event, "deleted") == 0) {
        read_deleted(run, lp_json_get(record, "files"));
    } else if (run && strcmp(event, "end") == 0) {
        return read_end(r, run, record, err);
    }
    return strcmp(event, "begin") == 0 ? read_begin(r, record, err) : LP_OK;
}

static lp_status read_lines(reader *r, FILE *file, const char *path, lp_error *err)
{
    lp_arena scratch = {0};
    char *line = NULL;
    size_t capacity = 0;
    lp_status status = LP_OK;
    for (ssize_t length; status == LP_OK && (length = getline(&line, &capacity, file)) > 0;) {
        lp_arena_reset(&scratch);
        status = read_line(r, lp_cursor_of(line, (size_t)length), &scratch, err);
    }
    if (status == LP_OK && !feof(file)) {
        status = report("read", path, errno, err);
    }
    free(line);
    lp_arena_release(&scratch);
    return status;
}

lp_status lp_audit_list(const char *location, const char *table_id, lp_arena *arena,
                        lp_audit_vacuums *out, lp_error *err)
{
    *out = (lp_audit_vacuums){0};
    const char *folder;
    const char *path;
    lp_status status = locate(location, arena, &folder, &path, err);
    if (status != LP_OK) {
        return status == LP_NOT_FOUND ? LP_OK : status;
    }
    FILE *file = fopen(path, "re");
    if (!file) {
        return errno == ENOENT || errno == ENOTDIR ? LP_OK : report("read", path, errno, err);
    }
    reader r = {.location = location, .table_id = table_id, .arena = arena};
    status = read_lines(&r, file, path, err);
    for (size_t i = 0; status == LP_OK && i < r.runs.count; i++) {
        const lp_audit_vacuum *run = r.runs.entries[i].value;
        status = LP_PUSH(arena, out, *run) ? LP_OK : lp_no_memory(err);
    }
    lp_map_release(&r.runs);
    fclose(file);
    return status;
}
