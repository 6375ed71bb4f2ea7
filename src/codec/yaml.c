#include "codec/yaml.h"

#include <iconv.h>
#include <yaml.h>

#include "base/utf8.h"

/* An alias may name its own parent, or multiply a node without end. */
enum { MOST_DEPTH = 16, MOST_NODES = 100000 };

typedef struct {
    yaml_document_t *document;
    lp_arena *arena;
    size_t nodes;
} converter;

static lp_status convert(converter *c, int index, int depth, lp_json **out, lp_error *err);

static lp_status fail_at(const yaml_node_t *node, const char *problem, lp_error *err)
{
    return lp_fail(err, LP_USAGE, "line %zu: %s", node->start_mark.line + 1, problem);
}

static lp_status check_extent(yaml_mark_t place, int depth, size_t nodes, lp_error *err)
{
    if (depth > MOST_DEPTH) {
        return lp_fail(err, LP_USAGE,
                       "line %zu: the settings are nested too deeply: the limit is %d levels",
                       place.line + 1, MOST_DEPTH);
    }
    if (nodes > MOST_NODES) {
        return lp_fail(err, LP_USAGE, "line %zu: the settings have more than %d values",
                       place.line + 1, MOST_NODES);
    }
    return LP_OK;
}

/* Adds what `into` lacks from a map, or from a list of maps. */
static void merge(lp_arena *arena, lp_json *into, const lp_json *from)
{
    const bool is_list = from->kind == LP_JSON_ARRAY;
    for (size_t i = 0; i < (is_list ? lp_json_count(from) : 1); i++) {
        const lp_json *map = is_list ? lp_json_at(from, i) : from;
        for (size_t j = 0; map->kind == LP_JSON_OBJECT && j < lp_json_count(map); j++) {
            const lp_json_member *member = &map->members.items[j];
            if (!lp_json_get(into, member->key)) {
                lp_json_set(arena, into, member->key, member->value);
            }
        }
    }
}

static lp_status convert_map(converter *c, const yaml_node_t *node, int depth, lp_json *map,
                             lp_error *err)
{
    lp_json *merged = NULL;
    for (const yaml_node_pair_t *pair = node->data.mapping.pairs.start;
         pair < node->data.mapping.pairs.top; pair++) {
        const yaml_node_t *key = yaml_document_get_node(c->document, pair->key);
        if (key->type != YAML_SCALAR_NODE) {
            return fail_at(key, "a key must be text; quote a value that starts with { or [", err);
        }
        const char *name = (const char *)key->data.scalar.value;
        if (lp_json_get(map, name)) {
            return lp_fail(err, LP_USAGE, "line %zu: '%s' is given twice", key->start_mark.line + 1,
                           name);
        }
        lp_json *value;
        LP_TRY(convert(c, pair->value, depth + 1, &value, err));
        value->line = key->start_mark.line < UINT16_MAX ? (uint16_t)(key->start_mark.line + 1) : 0;
        if (strcmp(name, "<<") == 0) {
            merged = value;
        } else {
            lp_json_set(c->arena, map, name, value);
        }
    }
    if (merged) {
        merge(c->arena, map, merged);
    }
    return LP_OK;
}

static lp_status convert(converter *c, int index, int depth, lp_json **out, lp_error *err)
{
    const yaml_node_t *node = yaml_document_get_node(c->document, index);
    LP_TRY(check_extent(node->start_mark, depth, ++c->nodes, err));
    if (node->type == YAML_SCALAR_NODE) {
        const lp_cursor text = lp_cursor_of(node->data.scalar.value, node->data.scalar.length);
        LP_TRY_ALLOC(*out = lp_json_string(c->arena, text), err);
        return LP_OK;
    }
    if (node->type == YAML_MAPPING_NODE) {
        LP_TRY_ALLOC(*out = lp_json_object(c->arena), err);
        return convert_map(c, node, depth, *out, err);
    }
    LP_TRY_ALLOC(*out = lp_json_array(c->arena), err);
    for (const yaml_node_item_t *item = node->data.sequence.items.start;
         item < node->data.sequence.items.top; item++) {
        lp_json *value;
        LP_TRY(convert(c, *item, depth + 1, &value, err));
        lp_json_push(c->arena, *out, value);
    }
    return LP_OK;
}

/* The likely cause of a fault that no editor shows. */
static const char *find_invisible(lp_cursor text)
{
    if (text.data[0] == '\t' || memmem(text.data, text.len, "\n\t", 2)) {
        return " (YAML is indented with spaces, and this file has tabs)";
    }
    return memmem(text.data, text.len, "\xc2\xa0", 2)
               ? " (this file has no-break spaces, as text copied from a page does)"
               : "";
}

static lp_status report_syntax(const yaml_parser_t *parser, lp_cursor text, lp_error *err)
{
    if (!parser->problem) {
        return lp_no_memory(err);
    }
    const size_t line = parser->error == YAML_READER_ERROR
                            ? lp_utf8_locate(text, LP_MIN(parser->problem_offset, text.len)).line
                            : parser->problem_mark.line + 1;
    return lp_fail(err, LP_USAGE, "line %zu: %s%s", line, parser->problem, find_invisible(text));
}

static bool is_blank(const yaml_node_t *node)
{
    return node->type == YAML_SCALAR_NODE && node->data.scalar.length == 0;
}

static lp_status read_documents(yaml_parser_t *parser, lp_cursor text, lp_arena *arena,
                                lp_json **out, lp_error *err)
{
    lp_status status = LP_OK;
    for (bool more = true; more && status == LP_OK;) {
        yaml_document_t document;
        if (!yaml_parser_load(parser, &document)) {
            return report_syntax(parser, text, err);
        }
        const yaml_node_t *root = yaml_document_get_root_node(&document);
        more = root != NULL;
        if (more && !is_blank(root)) {
            converter c = {.document = &document, .arena = arena};
            status = *out ? fail_at(root, "a second document begins; remove the ---", err)
                          : convert(&c, 1, 0, out, err);
        }
        yaml_document_delete(&document);
    }
    return status;
}

/*
 * libyaml loads a document outside our budget, in a time that grows with the square of its depth;
 * so it is first walked as events. Faults of syntax are left for the loading to report.
 */
static lp_status check_events(lp_cursor text, lp_error *err)
{
    yaml_parser_t parser;
    LP_TRY_ALLOC(yaml_parser_initialize(&parser), err);
    yaml_parser_set_input_string(&parser, text.data, text.len);
    lp_status status = LP_OK;
    int depth = 0;
    size_t nodes = 0;
    yaml_event_t event;
    while (status == LP_OK && yaml_parser_parse(&parser, &event) && event.type != YAML_NO_EVENT) {
        const yaml_event_type_t type = event.type;
        const bool opens = type == YAML_SEQUENCE_START_EVENT || type == YAML_MAPPING_START_EVENT;
        if (opens || type == YAML_SCALAR_EVENT || type == YAML_ALIAS_EVENT) {
            status = check_extent(event.start_mark, depth, ++nodes, err);
        }
        depth += opens - (type == YAML_SEQUENCE_END_EVENT || type == YAML_MAPPING_END_EVENT);
        yaml_event_delete(&event);
    }
    yaml_parser_delete(&parser);
    return status;
}

static lp_status to_utf8(lp_cursor *text, lp_arena *arena, lp_error *err)
{
    if (lp_utf8_is_valid(*text)) {
        return LP_OK;
    }
    const bool is_wide = text->len >= 2 && text->data[0] + text->data[1] == 0xff + 0xfe;
    size_t room = 3 * text->len;
    char *start = LP_NEW(arena, char, room);
    LP_TRY_ALLOC(start, err);
    char *from = (char *)text->data;
    char *to = start;
    iconv_t recoder = iconv_open("UTF-8", is_wide ? "UTF-16" : "WINDOWS-1252");
    if ((intptr_t)recoder != -1) {
        iconv(recoder, &from, &text->len, &to, &room);
        iconv_close(recoder);
    }
    if (text->len > 0) {
        return lp_fail(err, LP_USAGE, "it is not text: save it as UTF-8");
    }
    *text = lp_cursor_of(start, (size_t)(to - start));
    return LP_OK;
}

lp_status lp_yaml_parse(lp_cursor text, lp_arena *arena, lp_json **out, lp_error *err)
{
    enum { END_OF_FILE_MARK = 0x1a };
    *out = NULL;
    LP_TRY(to_utf8(&text, arena, err));
    text = lp_utf8_skip_mark(text);
    while (text.len > 0 &&
           (text.data[text.len - 1] == END_OF_FILE_MARK || !text.data[text.len - 1])) {
        text.len--;
    }
    if (text.len == 0) {
        return LP_OK;
    }
    LP_TRY(check_events(text, err));
    yaml_parser_t parser;
    LP_TRY_ALLOC(yaml_parser_initialize(&parser), err);
    yaml_parser_set_input_string(&parser, text.data, text.len);
    const lp_status status = read_documents(&parser, text, arena, out, err);
    yaml_parser_delete(&parser);
    return status == LP_OK && *out ? lp_json_check(*out, err) : status;
}

lp_status lp_yaml_note_line(const lp_json *member, lp_status status, lp_error *err)
{
    if (status != LP_OK && member->line > 0) {
        lp_error_note(err, "at line %d", member->line);
    }
    return status;
}
