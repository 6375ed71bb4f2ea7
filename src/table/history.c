#include "table/history.h"

#include "base/iso8601.h"
#include "base/units.h"
#include "table/table.h"

lp_version_record lp_version_record_of(int64_t version)
{
    return (lp_version_record){.version = version,
                               .parent = LP_VERSION_NONE,
                               .time_ms = LP_UNKNOWN,
                               .kind = LP_VERSION_UNRECORDED,
                               .files_added = LP_UNKNOWN,
                               .files_removed = LP_UNKNOWN,
                               .rows_added = LP_UNKNOWN,
                               .rows_removed = LP_UNKNOWN,
                               .files_vacuumed = LP_UNKNOWN};
}

const char *lp_history_missing_files(int64_t count, lp_arena *arena)
{
    char text[LP_UNIT_TEXT_SIZE];
    return lp_arena_format(arena, "%s of its files %s gone", lp_format_count(count, text),
                           count == 1 ? "is" : "are");
}

static lp_status report_forgotten(const lp_head_move *next, lp_error *err)
{
    enum { NANOS_PER_MILLISECOND = 1000000 };
    lp_buffer time = {0};
    lp_iso_format_timestamp((lp_int128)next->time_ms * NANOS_PER_MILLISECOND, &time);
    lp_error_set(err,
                 "the table has no record of a version at that time; the first one after it is "
                 "%" PRId64 ", from %sZ",
                 next->version, lp_buffer_string(&time));
    lp_buffer_release(&time);
    return LP_NOT_FOUND;
}

/* From the newest back, so that a clock that once ran backwards cannot hide a later version. */
lp_status lp_history_version_at(const lp_history *history, int64_t time_ms, int64_t *out,
                                lp_error *err)
{
    const lp_head_move *next = NULL;
    for (size_t i = history->moves.count; i-- > 0;) {
        const lp_head_move *move = &history->moves.items[i];
        if (move->time_ms <= time_ms) {
            if (next && next->follows_gap && move->time_ms < time_ms) {
                break;
            }
            *out = move->version;
            return LP_OK;
        }
        next = move;
    }
    return next ? report_forgotten(next, err)
                : lp_fail(err, LP_NOT_FOUND, "the table has no version with a known time");
}

static lp_cursor key_of(const int64_t *version)
{
    return lp_cursor_of(version, sizeof *version);
}

static lp_status follow_parents(const lp_history *history, int64_t version, lp_map *unvisited,
                                lp_arena *arena, lp_version_list *out, lp_error *err)
{
    for (size_t i = 0; i < history->versions.count; i++) {
        lp_version_record *record = &history->versions.items[i];
        lp_map_entry *entry = lp_map_insert(unvisited, key_of(&record->version));
        LP_TRY_ALLOC(entry, err);
        entry->value = record;
    }
    for (lp_map_entry *at; (at = lp_map_find(unvisited, key_of(&version))) && at->value;) {
        const lp_version_record *record = at->value;
        at->value = NULL; /* damaged metadata may hold a cycle */
        LP_TRY_ALLOC(LP_PUSH(arena, out, record), err);
        version = record->parent;
    }
    return LP_OK;
}

lp_status lp_history_ancestry(const lp_history *history, int64_t version, lp_arena *arena,
                              lp_version_list *out, lp_error *err)
{
    *out = (lp_version_list){0};
    lp_map unvisited = {0};
    const lp_status status = follow_parents(history, version, &unvisited, arena, out, err);
    lp_map_release(&unvisited);
    return status;
}

/* Records lie in one array, oldest first, so their addresses order them. */
static void keep_newer(lp_version_list *list, const lp_version_record *than)
{
    while (list->count > 0 && list->items[list->count - 1] < than) {
        list->count--;
    }
}

lp_status lp_history_find_route(const lp_history *history, int64_t from, int64_t to,
                                lp_arena *arena, lp_history_route *out, lp_error *err)
{
    lp_version_list *left = &out->left;
    lp_version_list *reached = &out->reached;
    LP_TRY(lp_history_ancestry(history, from, arena, left, err));
    LP_TRY(lp_history_ancestry(history, to, arena, reached, err));
    out->is_complete = left->count == 0;
    while (left->count > 0 && reached->count > 0 &&
           left->items[left->count - 1] == reached->items[reached->count - 1]) {
        left->count--;
        reached->count--;
        out->is_complete = true;
    }
    if (!out->is_complete && reached->count > 0) {
        /* What is older than the other version may be its ancestor too. */
        const lp_version_record *newest_left = left->items[0];
        keep_newer(left, reached->items[0]);
        keep_newer(reached, newest_left);
    }
    return LP_OK;
}
