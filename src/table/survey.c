#include "table/survey.h"

#include <stdarg.h>
#include <stdio.h>

#include "store/location.h"

lp_status lp_retention_rules_check_same(const lp_retention_rules *before,
                                        const lp_retention_rules *now, lp_error *err)
{
    if (before->retain_ms != now->retain_ms || before->keep_last != now->keep_last) {
        return lp_fail(err, LP_CONFLICT, "another writer changed the table's retention meanwhile");
    }
    return LP_OK;
}

lp_status lp_survey_open(lp_survey *survey, lp_store *store, const char *root,
                         const lp_retention *retention, lp_error *err)
{
    *survey = (lp_survey){.retention = retention};
    return lp_identifier_open(&survey->identifier, store, root, err);
}

void lp_survey_close(lp_survey *survey)
{
    lp_map_release(&survey->references);
    lp_map_release(&survey->foreign_folders);
    lp_identifier_close(&survey->identifier);
    lp_arena_release(&survey->arena);
    *survey = (lp_survey){0};
}

static lp_reference *new_reference(lp_survey *survey, const char *location, const char *key,
                                   lp_file_kind kind)
{
    lp_reference *file = LP_NEW(&survey->arena, lp_reference, 1);
    if (!file) {
        return NULL;
    }
    *file = (lp_reference){
        .key = lp_arena_text(&survey->arena, key), .until_ms = LP_NOT_NEEDED, .kind = kind};
    const bool key_will_do = lp_location_local_path(location) || strcmp(location, key) == 0;
    file->location = key_will_do ? file->key : lp_arena_text(&survey->arena, location);
    lp_map_entry *entry = file->key && file->location
                              ? lp_map_insert(&survey->references, lp_cursor_of_text(file->key))
                              : NULL;
    if (!entry) {
        return NULL;
    }
    entry->value = file;
    file->place = survey->references.count - 1;
    return file;
}

lp_status lp_survey_add(lp_survey *survey, const char *location, lp_file_kind kind,
                        int64_t until_ms, lp_reference **out, lp_error *err)
{
    const char *key;
    LP_TRY(lp_identify_file(&survey->identifier, location, &key, err));
    lp_reference *file = lp_map_get(&survey->references, key);
    if (!file) {
        LP_TRY_ALLOC(file = new_reference(survey, location, key, kind), err);
    }
    file->until_ms = LP_MAX(file->until_ms, until_ms);
    if (out) {
        *out = file;
    }
    return LP_OK;
}

lp_status lp_survey_add_foreign(lp_survey *survey, lp_cursor key, const char *reason, lp_error *err)
{
    if (lp_map_find(&survey->foreign_folders, key)) {
        return LP_OK;
    }
    const char *copy = lp_arena_copy(&survey->arena, key);
    lp_map_entry *entry =
        copy ? lp_map_insert(&survey->foreign_folders, lp_cursor_of(copy, key.len)) : NULL;
    LP_TRY_ALLOC(entry, err);
    entry->value = (void *)reason;
    return LP_OK;
}

lp_status lp_survey_set_aged_refs(lp_survey *survey, const lp_texts *names, lp_error *err)
{
    survey->aged_refs.count = 0;
    for (size_t i = 0; i < names->count; i++) {
        const char *name = lp_arena_text(&survey->arena, names->items[i]);
        LP_TRY_ALLOC(name && LP_PUSH(&survey->arena, &survey->aged_refs, name), err);
    }
    return LP_OK;
}

lp_status lp_survey_note(lp_survey *survey, lp_error *err, const char *format, ...)
{
    char text[LP_ERROR_TEXT_SIZE];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    const char *copy = lp_arena_text(&survey->arena, text);
    LP_TRY_ALLOC(copy && LP_PUSH(&survey->arena, &survey->notes, copy), err);
    return LP_OK;
}

bool lp_survey_is_foreign(const lp_survey *survey, const char *key)
{
    if (survey->foreign_folders.count == 0) {
        return false;
    }
    for (const char *slash = key; (slash = strchr(slash, '/')); slash++) {
        if (lp_map_find(&survey->foreign_folders, lp_cursor_of(key, (size_t)(slash - key)))) {
            return true;
        }
    }
    return false;
}
