/*
 * convert.c: Delta's CONVERT TO DELTA, and the same for Iceberg.
 */
#include <strings.h>

#include "ops/registry.h"
#include "sql/step.h"

typedef struct {
    const char *name;
    const char *type;
} declared_column;

typedef struct {
    bool declares_partitions;
    LP_LIST(declared_column) columns;
} conversion;

static bool has_type(const lp_type *type, const char *declared)
{
    static const struct {
        const char *name;
        lp_type_kind kind;
    } types[] = {
        {"STRING", LP_TYPE_STRING}, {"VARCHAR", LP_TYPE_STRING},      {"INT", LP_TYPE_INT32},
        {"INTEGER", LP_TYPE_INT32}, {"BIGINT", LP_TYPE_INT64},        {"LONG", LP_TYPE_INT64},
        {"DATE", LP_TYPE_DATE},     {"TIMESTAMP", LP_TYPE_TIMESTAMP}, {"BOOLEAN", LP_TYPE_BOOLEAN},
        {"DOUBLE", LP_TYPE_DOUBLE},
    };
    for (size_t i = 0; i < LP_COUNT(types); i++) {
        if (strcasecmp(types[i].name, declared) == 0) {
            return types[i].kind == type->kind;
        }
    }
    return false;
}

/* Partitions are found from the folders' names. A declaration that disagrees is not overruled. */
static lp_status check_partitions(lp_step *step, const conversion *wish, lp_error *err)
{
    LP_TRY(lp_step_open_table(step, err));
    const lp_partition_spec *spec = step->table->spec;
    if (spec->field_count != wish->columns.count) {
        return lp_fail(err, LP_USAGE, "PARTITIONED BY names %zu columns, and the folder has %zu",
                       wish->columns.count, spec->field_count);
    }
    for (size_t i = 0; i < spec->field_count; i++) {
        const lp_partition_field *field = &spec->fields[i];
        const declared_column *declared = &wish->columns.items[i];
        if (strcasecmp(field->name, declared->name) != 0) {
            return lp_fail(err, LP_USAGE, "the folder is partitioned by '%s', not by '%s'",
                           field->name, declared->name);
        }
        if (!has_type(&field->type, declared->type)) {
            lp_buffer found = {0};
            lp_type_format(&field->type, &found);
            lp_error_set(err, "the values of '%s' read as %s, and cannot be converted to %s",
                         field->name, lp_buffer_string(&found), declared->type);
            lp_buffer_release(&found);
            return LP_REFUSED;
        }
    }
    return LP_OK;
}

static lp_status run_convert(lp_step *step, lp_error *err)
{
    const conversion *wish = step->statement->details;
    const lp_json *outcome;
    if (!step->statement->table.path) {
        LP_TRY(lp_step_open_table(step, err));
        LP_TRY_ALLOC(step->place.table = lp_arena_text(&step->scratch, step->table->location), err);
    }
    LP_TRY(wish->declares_partitions ? check_partitions(step, wish, err) : LP_OK);
    return lp_step_operate(step, &outcome, err);
}

static lp_status read_partitions(lp_parser *p, conversion *wish)
{
    LP_TRY(lp_parser_expect(p, "BY ("));
    do {
        if (!lp_token_is_name(lp_lexer_peek(p->lexer, 0)) ||
            lp_lexer_peek(p->lexer, 1)->kind != LP_TOKEN_WORD) {
            return lp_lexer_expected(p->lexer, "a column and its type", p->err);
        }
        declared_column column = {.name = lp_lexer_take(p->lexer)->text};
        column.type = lp_lexer_take(p->lexer)->text;
        LP_TRY_ALLOC(LP_PUSH(p->arena, &wish->columns, column), p->err);
    } while (lp_parser_accept(p, ","));
    return lp_parser_expect(p, ")");
}

lp_status lp_parse_convert(lp_parser *p)
{
    conversion *wish = p->statement->details = LP_NEW(p->arena, conversion, 1);
    LP_TRY_ALLOC(wish, p->err);
    LP_TRY(lp_parser_expect(p, "TO"));
    const bool to_iceberg = lp_parser_accept(p, "ICEBERG");
    LP_TRY(to_iceberg ? LP_OK : lp_parser_expect(p, "DELTA"));
    LP_TRY(lp_parser_table(p));
    lp_sql_name *table = &p->statement->table;
    if (table->parts.count == 2 && strcasecmp(table->parts.items[0], "parquet") == 0) {
        *table = (lp_sql_name){.path = lp_arena_format(p->arena, "./%s", table->parts.items[1])};
        LP_TRY_ALLOC(table->path, p->err);
    }
    lp_parser_begin(p, &lp_convert_operation, run_convert);
    LP_TRY(lp_parser_set(p, 0, "to", to_iceberg ? "iceberg" : "delta"));
    if (lp_parser_accept(p, "NO STATISTICS")) {
        LP_TRY(
            lp_parser_notice(p, "statistics are recorded anyway, since they cost no more reads"));
    }
    wish->declares_partitions = lp_parser_accept(p, "PARTITIONED");
    return wish->declares_partitions ? read_partitions(p, wish) : LP_OK;
}
