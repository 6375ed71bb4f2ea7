#include "catalog/config.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>
#include <unistd.h>

#include "base/ascii.h"
#include "catalog/names.h"
#include "codec/yaml.h"

enum { FORMAT_VERSION = 1, LARGEST_FILE = 1024 * 1024 };

static const char *const SECTIONS[] = {"catalog", "default-catalog", "policies", "storage",
                                       "version"};

static const char *variable(const char *name)
{
    const char *value = getenv(name);
    return value && value[0] ? value : NULL;
}

static int fold(int c)
{
    return c == '_' ? '-' : lp_to_lower(c);
}

static bool is_same_name(lp_cursor typed, const char *name)
{
    size_t i = 0;
    while (i < typed.len && name[i] && fold(typed.data[i]) == fold((uint8_t)name[i])) {
        i++;
    }
    return i == typed.len && !name[i];
}

const lp_catalog_config *lp_config_find(const lp_config *config, lp_cursor name)
{
    for (size_t i = 0; i < config->catalogs.count; i++) {
        if (is_same_name(name, config->catalogs.items[i].name)) {
            return &config->catalogs.items[i];
        }
    }
    return NULL;
}

/* Adds the catalog if it is new. NULL when out of memory. */
static lp_catalog_config *catalog_named(lp_config *config, const char *name)
{
    lp_catalog_config *found = (lp_catalog_config *)lp_config_find(config, lp_cursor_of_text(name));
    if (found) {
        return found;
    }
    const lp_catalog_config added = {.name = name};
    return LP_PUSH(&config->arena, &config->catalogs, added)
               ? &config->catalogs.items[config->catalogs.count - 1]
               : NULL;
}

static lp_status read_file(const char *path, lp_arena *arena, lp_json **out, lp_error *err)
{
    FILE *file = fopen(path, "rbe");
    if (!file) {
        const bool is_absent = errno == ENOENT || errno == ENOTDIR;
        return lp_fail(err, is_absent ? LP_NOT_FOUND : LP_USAGE, "%s", strerror(errno));
    }
    lp_buffer text = {0};
    for (uint8_t block[4096]; text.len <= LARGEST_FILE && !feof(file) && !ferror(file);) {
        lp_buffer_append(&text, block, fread(block, 1, sizeof block, file));
    }
    lp_status status = lp_buffer_check(&text, err);
    if (status == LP_OK && !feof(file)) {
        status = lp_fail(err, LP_USAGE, "%s",
                         ferror(file) ? strerror(errno) : "it is too large: the limit is 1 MB");
    }
    fclose(file);
    if (status == LP_OK) {
        status = lp_yaml_parse(lp_buffer_bytes(&text), arena, out, err);
    }
    lp_buffer_release(&text);
    return status;
}

/* A key with nothing below it is an empty map. */
static lp_status need_map(const lp_json *value, const char *name, lp_error *err)
{
    const char *text = lp_json_as_text(value);
    if (!value || value->kind == LP_JSON_OBJECT || (text && !text[0])) {
        return LP_OK;
    }
    return lp_fail(err, LP_USAGE, "%s must hold lines of the form 'key: value'", name);
}

/* The parser has bounded the depth. */
static lp_status flatten(lp_arena *arena, const char *prefix, const lp_json *map, bool is_ours,
                         lp_properties *out, lp_error *err)
{
    for (size_t i = 0; i < lp_json_count(map); i++) {
        const lp_json_member *member = &map->members.items[i];
        char *key = lp_arena_format(arena, "%s%s%s", prefix, prefix[0] ? "." : "", member->key);
        LP_TRY_ALLOC(key, err);
        for (char *at = key; *at; at++) {
            *at = (char)lp_to_lower(*at);
        }
        if (member->value->kind == LP_JSON_OBJECT) {
            LP_TRY(flatten(arena, key, member->value, is_ours, out, err));
            continue;
        }
        LP_TRY(is_ours ? lp_yaml_note_line(member->value, lp_config_check_key(key, err), err)
                       : LP_OK);
        const char *text = lp_json_as_text(member->value);
        if (!text && is_ours) {
            return lp_fail(err, LP_USAGE, "%s must be text, not a list", key);
        }
        LP_TRY_ALLOC(!text || lp_properties_set(out, arena, key, text), err);
    }
    return LP_OK;
}

static lp_status add_catalog(lp_config *config, const lp_json_member *entry, const char *path,
                             bool is_ours, lp_error *err)
{
    LP_TRY(need_map(entry->value, "a catalog", err));
    lp_catalog_config *catalog = catalog_named(config, entry->key);
    LP_TRY_ALLOC(catalog, err);
    if (catalog->settings.count == 0 || lp_json_get(entry->value, "uri") ||
        lp_json_get(entry->value, "warehouse")) {
        catalog->config_file = path;
    }
    if (lp_json_get(entry->value, "uri")) {
        catalog->settings.count =
            0; /* one server's secrets must not reach another of the same name */
    }
    return flatten(&config->arena, "", entry->value, is_ours, &catalog->settings, err);
}

static lp_status add_section(lp_config *config, const lp_json_member *section, const char *path,
                             bool is_ours, lp_error *err)
{
    const lp_cursor key = lp_cursor_of_text(section->key);
    const lp_json *value = section->value;
    const char *text = lp_json_as_text(value);
    if (is_same_name(key, "catalog")) {
        LP_TRY(need_map(value, "catalog", err));
        for (size_t i = 0; i < lp_json_count(value); i++) {
            const lp_json_member *entry = &value->members.items[i];
            LP_TRY_NOTE(add_catalog(config, entry, path, is_ours, err), err, "in the catalog '%s'",
                        entry->key);
        }
    } else if (is_same_name(key, "default-catalog")) {
        if (!text) {
            return lp_fail(err, LP_USAGE, "default-catalog must be a catalog's name");
        }
        config->default_catalog = text[0] ? text : NULL;
    } else if (is_ours && is_same_name(key, "storage")) {
        LP_TRY(need_map(value, "storage", err));
        LP_TRY(flatten(&config->arena, "", value, true, &config->storage, err));
        if (lp_properties_get(&config->storage, "commit-safety")) {
            return lp_fail(err, LP_USAGE,
                           "commit-safety is a promise about certain tables' writers: set it in "
                           "their catalog, not in storage");
        }
    } else if (is_ours && is_same_name(key, "policies")) {
        LP_TRY(need_map(value, "policies", err));
        config->policies = value;
    } else if (is_ours && is_same_name(key, "version")) {
        if (!text || strtol(text, NULL, 10) != FORMAT_VERSION) {
            return lp_fail(err, LP_USAGE, "this lakepack reads version %d only", FORMAT_VERSION);
        }
    } else if (is_ours) {
        lp_error_set(err, "there is no key '%s' at the top", section->key);
        lp_names_note("the keys there are", section->key, SECTIONS, LP_COUNT(SECTIONS), err);
        return lp_yaml_note_line(value, LP_USAGE, err);
    }
    return LP_OK;
}

/* LP_NOT_FOUND if the file is absent, or is pyiceberg's and empty. */
static lp_status add_file(lp_config *config, const char *path, bool is_ours, lp_error *err)
{
    LP_TRY_ALLOC(path, err);
    config->path = is_ours ? path : NULL;
    lp_json *root = NULL;
    lp_status status = read_file(path, &config->arena, &root, err);
    if (status == LP_OK) {
        status = root || is_ours ? need_map(root, "the file", err) : LP_NOT_FOUND;
    }
    for (size_t i = 0; status == LP_OK && root && i < lp_json_count(root); i++) {
        status = add_section(config, &root->members.items[i], path, is_ours, err);
    }
    if (status == LP_USAGE) {
        lp_error_note(err, "reading %s", path);
    }
    return status;
}

static lp_status add_pyiceberg_file(lp_config *config, lp_error *err)
{
    const char *const folders[] = {variable("PYICEBERG_HOME"), variable("HOME"), "."};
    lp_status status = LP_NOT_FOUND;
    for (size_t i = 0; i < LP_COUNT(folders) && status == LP_NOT_FOUND; i++) {
        if (folders[i]) {
            const char *path = lp_arena_format(&config->arena, "%s/.pyiceberg.yaml", folders[i]);
            status = add_file(config, path, false, err);
        }
    }
    if (status == LP_USAGE) {
        char text[LP_ERROR_TEXT_SIZE];
        config->pyiceberg_fault = lp_arena_text(&config->arena, lp_error_text(err, text));
        return config->pyiceberg_fault ? LP_OK : lp_no_memory(err);
    }
    return status == LP_NOT_FOUND ? LP_OK : status;
}

static lp_status add_own_file(lp_config *config, const char *path, lp_error *err)
{
    if (path) {
        const lp_status status = add_file(config, path, true, err);
        return status == LP_NOT_FOUND
                   ? lp_fail(err, LP_USAGE, "--config: there is no file %s", path)
                   : status;
    }
    const char *folder = variable("XDG_CONFIG_HOME");
    const char *home = variable("HOME");
    if (!folder && !home) {
        return LP_OK;
    }
    path = lp_arena_format(&config->arena, "%s%s/lakepack/config.yaml", folder ? folder : home,
                           folder ? "" : "/.config");
    const lp_status status = add_file(config, path, true, err);
    return status == LP_NOT_FOUND ? LP_OK : status;
}

/* "PROD__S3__ACCESS_KEY_ID=x" sets s3.access-key-id in the catalog prod. */
static lp_status add_variable(lp_config *config, const char *assignment, lp_error *err)
{
    const char *value = strchr(assignment, '=');
    char *name = lp_arena_text(&config->arena, assignment);
    LP_TRY_ALLOC(name, err);
    char *key = NULL;
    char *to = name;
    for (const char *at = assignment; value && at < value; at++) {
        if (!lp_starts_with(at, "__")) {
            *to++ = (char)fold(*at);
            continue;
        }
        *to++ = key ? '.' : '\0';
        key = key ? key : to;
        at++;
    }
    *to = '\0';
    if (key) {
        lp_catalog_config *catalog = catalog_named(config, name);
        LP_TRY_ALLOC(
            catalog && lp_properties_set(&catalog->settings, &config->arena, key, value + 1), err);
        if (strcmp(key, "uri") == 0 || strcmp(key, "warehouse") == 0) {
            catalog->config_file = NULL;
        }
    }
    return LP_OK;
}

lp_status lp_config_load(const char *path, lp_config *out, lp_error *err)
{
    static const char PREFIX[] = "PYICEBERG_CATALOG__";
    *out = (lp_config){0};
    LP_TRY(add_pyiceberg_file(out, err));
    LP_TRY(add_own_file(out, path, err));
    for (char **entry = environ; *entry; entry++) {
        if (strncasecmp(*entry, PREFIX, strlen(PREFIX)) == 0) {
            LP_TRY(add_variable(out, *entry + strlen(PREFIX), err));
        }
    }
    const char *chosen = variable("PYICEBERG_DEFAULT_CATALOG");
    out->default_catalog = chosen ? chosen : out->default_catalog;
    return LP_OK;
}

void lp_config_note_catalogs(const lp_config *config, const char *typed, lp_error *err)
{
    lp_arena arena = {0};
    const char **names = LP_NEW(&arena, const char *, config->catalogs.count);
    for (size_t i = 0; names && i < config->catalogs.count; i++) {
        names[i] = config->catalogs.items[i].name;
    }
    if (config->catalogs.count == 0) {
        lp_error_note(err, "no catalog is configured in --config, .pyiceberg.yaml or "
                           "PYICEBERG_CATALOG__* variables");
    } else if (names) {
        lp_names_note("the configured catalogs are", typed, names, config->catalogs.count, err);
    }
    lp_arena_release(&arena);
}

void lp_config_release(lp_config *config)
{
    lp_arena_release(&config->arena);
    *config = (lp_config){0};
}
