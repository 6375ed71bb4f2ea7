#include "cli/sql_completion.h"

#include <strings.h>

#include "base/ascii.h"
#include "sql/metadata_tables.h"

static const char KEYWORDS[] =
    "ADD ALTER AND APPLY AS AUTO AVOID BETWEEN BIN_PACK BY CALL CATALOG CLUSTER CLUSTERING CONVERT "
    "DATA DELETE DELTA DESCRIBE DETAIL DISTINCT DROP DRY DYNAMIC EXCLUDE EXECUTE EXPIRE EXPLAIN "
    "FIELD FILES FOR FORCE FORGET FROM FSCK FULL GROUP HAVING HISTORY HOURS INTERVAL JOIN KEY LAZY "
    "LIKE LIMIT LITE LOCATION MAINTAIN MANIFESTS MAX_FILE_SIZE_MB METADATA MIN_FILE_SIZE_MB "
    "MIN_INPUT_FILES MISSING NONE NOT NULL OLDER_THAN OPTIMIZE ORDER ORDERED ORPHAN PARTITION "
    "PARTITIONS PROMOTION PURGE REFRESH REMOVE REORG REPAIR REPLACE RESTORE RETAIN RETAIN_LAST "
    "REWRITE ROLLBACK RUN SELECT SET SHOW SNAPSHOT SNAPSHOTS TABLE TABLES TARGET_FILE_SIZE_MB "
    "TBLPROPERTIES TIMESTAMP UNSET UPDATE USE USING VACUUM VERSION WHEN WHERE WITH WRITE ZORDER";

static const char *const PROCEDURES[] = {
    "expire_snapshots",     "remove_orphan_files",   "rewrite_data_files",   "rewrite_manifests",
    "rollback_to_snapshot", "rollback_to_timestamp", "set_current_snapshot",
};

lp_cursor lp_completion_word(lp_cursor line)
{
    size_t start = line.len;
    while (start > 0) {
        const uint8_t byte = line.data[start - 1];
        if (!lp_is_letter(byte) && !lp_is_digit(byte) && byte != '_' && byte != '.' &&
            byte < 0x80) {
            break;
        }
        start--;
    }
    return lp_cursor_of(line.data + start, line.len - start);
}

static bool offer(lp_cursor word, const char *candidate, lp_arena *arena, lp_texts *out)
{
    return candidate && (strncasecmp(candidate, (const char *)word.data, word.len) != 0 ||
                         LP_PUSH(arena, out, candidate));
}

/* Keywords follow the case in which they were begun. */
static bool offer_keywords(lp_cursor word, lp_arena *arena, lp_texts *out)
{
    char *all = lp_arena_text(arena, KEYWORDS);
    for (char *at = all; at && *at && word.data[0] >= 'a'; at++) {
        *at = (char)lp_to_lower(*at);
    }
    bool kept = all != NULL;
    for (const char *keyword; kept && (keyword = strsep(&all, " "));) {
        kept = offer(word, keyword, arena, out);
    }
    return kept;
}

static bool offer_members(lp_cursor word, const char *parent, const lp_texts *tables,
                          lp_arena *arena, lp_texts *out)
{
    const char *last_part = strrchr(parent, '.') ? strrchr(parent, '.') + 1 : parent;
    bool kept = true;
    for (size_t i = 0; strcasecmp(last_part, "system") == 0 && i < LP_COUNT(PROCEDURES); i++) {
        kept =
            kept && offer(word, lp_arena_format(arena, "%s.%s", parent, PROCEDURES[i]), arena, out);
    }
    for (size_t i = 0; i < tables->count; i++) {
        for (size_t k = 0; strcasecmp(tables->items[i], parent) == 0 && lp_metadata_tables[k];
             k++) {
            kept = kept &&
                   offer(word, lp_arena_format(arena, "%s.%s", parent, lp_metadata_tables[k]->name),
                         arena, out);
        }
    }
    return kept;
}

bool lp_completion_find(lp_cursor word, const lp_texts *tables, lp_arena *arena, lp_texts *out)
{
    for (size_t i = 0; i < tables->count; i++) {
        if (!offer(word, tables->items[i], arena, out)) {
            return false;
        }
    }
    const uint8_t *dot = memrchr(word.data, '.', word.len);
    if (!dot) {
        return word.len == 0 || offer_keywords(word, arena, out);
    }
    const char *parent = lp_arena_copy(arena, lp_cursor_of(word.data, (size_t)(dot - word.data)));
    return parent && offer_members(word, parent, tables, arena, out);
}

size_t lp_completion_shared_length(const lp_texts *candidates)
{
    const char *first = candidates->items[0];
    size_t length = strlen(first);
    for (size_t i = 1; i < candidates->count; i++) {
        size_t same = 0;
        while (same < length &&
               lp_to_lower(first[same]) == lp_to_lower(candidates->items[i][same])) {
            same++;
        }
        length = same;
    }
    while (length > 0 && ((uint8_t)first[length] & 0xc0) == 0x80) {
        length--;
    }
    return length;
}
