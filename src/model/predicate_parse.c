/*
 * predicate_parse.c: the grammar of predicates.
 *
 *     any_of    = all_of {OR all_of}
 *     all_of    = factor {AND factor}
 *     factor    = NOT factor | "(" any_of ")" | constant [comparison column] | column [condition]
 *     condition = comparison constant | IS [NOT] ... | [NOT] (IN ... | BETWEEN ... | LIKE ...)
 */
#include "model/predicate_tree.h"

#include "base/ascii.h"
#include "base/calendar.h"
#include "base/iso8601.h"

typedef struct {
    const char *symbol;
    lp_condition_kind kind;
    bool inclusive;
    bool negated;
    bool null_safe;
} comparison;

static const comparison comparisons[] = {
    {"=", .kind = LP_CONDITION_IN},
    {"==", .kind = LP_CONDITION_IN},
    {"!=", .kind = LP_CONDITION_IN, .negated = true},
    {"<>", .kind = LP_CONDITION_IN, .negated = true},
    {"<=>", .kind = LP_CONDITION_IN, .null_safe = true},
    {"<", .kind = LP_CONDITION_BELOW},
    {"<=", .kind = LP_CONDITION_BELOW, .inclusive = true},
    {">", .kind = LP_CONDITION_ABOVE},
    {">=", .kind = LP_CONDITION_ABOVE, .inclusive = true},
};

static const comparison equal = {.kind = LP_CONDITION_IN};
static const comparison not_distinct = {.kind = LP_CONDITION_IN, .null_safe = true};
static const comparison at_least = {.kind = LP_CONDITION_ABOVE, .inclusive = true};
static const comparison at_most = {.kind = LP_CONDITION_BELOW, .inclusive = true};

/* Each reader below fills `node`, which starts as zero but for its column, where that is known. */

static lp_status add_operand(lp_lexer *lexer, lp_predicate *parent, lp_predicate **out,
                             lp_error *err)
{
    LP_TRY_ALLOC(*out = LP_NEW(lexer->arena, lp_predicate, 1), err);
    LP_TRY_ALLOC(LP_PUSH(lexer->arena, &parent->operands, *out), err);
    (*out)->column = parent->column;
    (*out)->by_day = parent->by_day;
    return LP_OK;
}

static lp_status add_limit(lp_lexer *lexer, lp_condition_kind kind, lp_int128 nanos,
                           lp_predicate *range, lp_error *err)
{
    const lp_literal limit = {LP_LITERAL_DATE, .bytes = lp_cursor_of_text(""), .nanos = nanos};
    lp_predicate *node;
    LP_TRY(add_operand(lexer, range, &node, err));
    node->kind = kind;
    node->inclusive = kind == LP_CONDITION_ABOVE;
    return LP_PUSH(lexer->arena, &node->literals, limit) ? LP_OK : lp_no_memory(err);
}

/* date(ts) = d is ts >= d AND ts < d + 1, which partitions and statistics can answer. */
static lp_status compare_day(lp_lexer *lexer, comparison how, lp_literal day, lp_predicate *node,
                             lp_error *err)
{
    const bool is_time = day.kind == LP_LITERAL_TEXT
                             ? lp_iso_parse_timestamp(lp_cursor_trim(day.bytes), &day.nanos)
                             : day.kind == LP_LITERAL_DATE || day.kind == LP_LITERAL_TIMESTAMP;
    if (!is_time || day.nanos % LP_NANOS_PER_DAY != 0 || how.kind == LP_CONDITION_LIKE) {
        return lp_lexer_fail(lexer, lexer->tokens.items[lexer->next - 1].offset, err,
                             "expected a comparison with a date");
    }
    const lp_int128 next_day = day.nanos + LP_NANOS_PER_DAY;
    lp_predicate *range;
    node->kind = LP_CONDITION_ANY_OF; /* IN adds a range for each of its days */
    node->negated = how.negated;
    LP_TRY(add_operand(lexer, node, &range, err));
    range->kind = LP_CONDITION_ALL_OF;
    if (how.kind == LP_CONDITION_IN) {
        LP_TRY(add_limit(lexer, LP_CONDITION_ABOVE, day.nanos, range, err));
        return add_limit(lexer, LP_CONDITION_BELOW, next_day, range, err);
    }
    const bool divides_after_day = how.inclusive == (how.kind == LP_CONDITION_BELOW);
    return add_limit(lexer, how.kind, divides_after_day ? next_day : day.nanos, range, err);
}

static lp_status compare_with(lp_lexer *lexer, comparison how, lp_literal literal,
                              lp_predicate *node, lp_error *err)
{
    if (how.null_safe && literal.kind == LP_LITERAL_NULL) {
        node->kind = LP_CONDITION_IS_NULL;
        return LP_OK;
    }
    if (how.null_safe) {
        lp_predicate *present;
        node->kind = LP_CONDITION_ALL_OF;
        LP_TRY(add_operand(lexer, node, &present, err));
        present->kind = LP_CONDITION_IS_NULL;
        present->negated = true;
        LP_TRY(add_operand(lexer, node, &node, err));
    }
    if (node->by_day) {
        return compare_day(lexer, how, literal, node, err);
    }
    node->kind = how.kind;
    node->inclusive = how.inclusive;
    node->negated = how.negated;
    LP_TRY_ALLOC(LP_PUSH(lexer->arena, &node->literals, literal), err);
    return LP_OK;
}

static lp_status read_compared(lp_lexer *lexer, comparison how, lp_predicate *node, lp_error *err)
{
    lp_literal literal;
    LP_TRY(lp_literal_read(lexer, &literal, err));
    return compare_with(lexer, how, literal, node, err);
}

static const comparison *accept_comparison(lp_lexer *lexer)
{
    for (size_t i = 0; i < LP_COUNT(comparisons); i++) {
        if (lp_lexer_accept(lexer, comparisons[i].symbol)) {
            return &comparisons[i];
        }
    }
    return NULL;
}

static lp_status read_is(lp_lexer *lexer, lp_predicate *node, lp_error *err)
{
    const bool negated = lp_lexer_accept(lexer, "NOT");
    const bool distinct = lp_lexer_accept(lexer, "DISTINCT");
    const lp_token *next = lp_lexer_peek(lexer, 0);
    if (distinct) {
        LP_TRY(lp_lexer_expect(lexer, "FROM", err));
    } else if (!lp_token_is(next, "NULL") && !lp_token_is(next, "TRUE") &&
               !lp_token_is(next, "FALSE")) {
        return lp_lexer_expected(lexer, "NULL, TRUE, FALSE or DISTINCT FROM", err);
    }
    LP_TRY(read_compared(lexer, not_distinct, node, err));
    node->negated = negated != distinct;
    return LP_OK;
}

static lp_status read_in(lp_lexer *lexer, lp_predicate *node, lp_error *err)
{
    LP_TRY(lp_lexer_expect(lexer, "(", err));
    do {
        LP_TRY(read_compared(lexer, equal, node, err));
    } while (lp_lexer_accept(lexer, ","));
    return lp_lexer_accept(lexer, ")") ? LP_OK : lp_lexer_expected(lexer, "',' or ')'", err);
}

static lp_status read_between(lp_lexer *lexer, lp_predicate *node, lp_error *err)
{
    lp_predicate *end;
    node->kind = LP_CONDITION_ALL_OF;
    LP_TRY(add_operand(lexer, node, &end, err));
    LP_TRY(read_compared(lexer, at_least, end, err));
    LP_TRY(lp_lexer_expect(lexer, "AND", err));
    LP_TRY(add_operand(lexer, node, &end, err));
    return read_compared(lexer, at_most, end, err);
}

static lp_status read_like(lp_lexer *lexer, lp_predicate *node, lp_error *err)
{
    LP_TRY(read_compared(lexer, (comparison){.kind = LP_CONDITION_LIKE}, node, err));
    node->escape = '\\';
    if (lp_lexer_accept(lexer, "ESCAPE")) {
        const lp_token *escape = lp_lexer_peek(lexer, 0);
        if (escape->kind != LP_TOKEN_STRING || strlen(escape->text) > 1) {
            return lp_lexer_expected(lexer, "one ASCII character in quotes", err);
        }
        node->escape = (uint8_t)lp_lexer_take(lexer)->text[0];
    }
    return LP_OK;
}

static lp_status read_condition(lp_lexer *lexer, lp_predicate *node, lp_error *err)
{
    const comparison *how = accept_comparison(lexer);
    if (how) {
        return read_compared(lexer, *how, node, err);
    }
    if (lp_lexer_accept(lexer, "IS")) {
        return read_is(lexer, node, err);
    }
    const bool negated = lp_lexer_accept(lexer, "NOT");
    if (lp_lexer_accept(lexer, "IN")) {
        LP_TRY(read_in(lexer, node, err));
    } else if (lp_lexer_accept(lexer, "BETWEEN")) {
        LP_TRY(read_between(lexer, node, err));
    } else if (lp_lexer_accept(lexer, "LIKE")) {
        LP_TRY(read_like(lexer, node, err));
    } else if (negated) {
        return lp_lexer_expected(lexer, "IN, BETWEEN or LIKE", err);
    } else if (lp_literal_is_next(lexer)) {
        return lp_lexer_expected(lexer, "a comparison such as =", err);
    } else {
        const lp_literal yes = {.kind = LP_LITERAL_BOOLEAN, .bytes = lp_cursor_of_text("true")};
        return compare_with(lexer, equal, yes, node, err);
    }
    node->negated = negated;
    return LP_OK;
}

/* date(ts), to_date(ts) or CAST(ts AS DATE). */
static lp_status read_day_of_column(lp_lexer *lexer, lp_predicate *node, lp_error *err)
{
    const bool is_cast = lp_token_is(lp_lexer_take(lexer), "CAST");
    node->by_day = true;
    LP_TRY(lp_lexer_expect(lexer, "(", err));
    LP_TRY(lp_lexer_take_path(lexer, &node->column, err));
    LP_TRY(is_cast ? lp_lexer_expect(lexer, "AS", err) : LP_OK);
    LP_TRY(is_cast ? lp_lexer_expect(lexer, "DATE", err) : LP_OK);
    return lp_lexer_expect(lexer, ")", err);
}

static lp_status read_column(lp_lexer *lexer, lp_predicate *node, lp_error *err)
{
    const lp_token *start = lp_lexer_peek(lexer, 0);
    if (lp_token_is(lp_lexer_peek(lexer, 1), "(") && !lp_literal_is_next(lexer) &&
        (lp_token_is(start, "date") || lp_token_is(start, "to_date") ||
         lp_token_is(start, "CAST"))) {
        return read_day_of_column(lexer, node, err);
    }
    if (!lp_token_is_name(start) || lp_literal_is_next(lexer) || lp_token_is(start, "AND") ||
        lp_token_is(start, "OR")) {
        return lp_lexer_expected(lexer, "a column", err);
    }
    LP_TRY(lp_lexer_take_path(lexer, &node->column, err));
    /* A statement's options, as in (MIN_INPUT_FILES=2), may follow a boolean column. */
    if (lp_token_is(lp_lexer_peek(lexer, 0), "(") && lp_token_is_name(lp_lexer_peek(lexer, 1)) &&
        !lp_token_is(lp_lexer_peek(lexer, 2), "=")) {
        return lp_lexer_fail(lexer, start->offset, err,
                             "functions are not supported; compare the column itself, as in "
                             "ts >= '2026-10-01'");
    }
    return LP_OK;
}

/* Scripts that assemble a predicate often start it with 1 = 1. */
static lp_status read_number_comparison(lp_lexer *lexer, lp_cursor left, comparison how,
                                        lp_predicate *node, lp_error *err)
{
    lp_int128 a;
    lp_int128 b;
    if (lp_number_parse(left, 0, &a) != LP_NUMBER_EXACT ||
        lp_number_parse(lp_cursor_of_text(lp_lexer_peek(lexer, 0)->text), 0, &b) !=
            LP_NUMBER_EXACT) {
        return lp_lexer_expected(lexer, "a column", err);
    }
    lp_lexer_take(lexer);
    const bool holds = a == b ? how.kind == LP_CONDITION_IN || how.inclusive
                              : how.kind == (a < b ? LP_CONDITION_BELOW : LP_CONDITION_ABOVE);
    node->kind = holds != how.negated ? LP_CONDITION_ALL_OF : LP_CONDITION_ANY_OF;
    return LP_OK;
}

static lp_status read_constant_first(lp_lexer *lexer, lp_predicate *node, lp_error *err)
{
    lp_literal literal;
    LP_TRY(lp_literal_read(lexer, &literal, err));
    const comparison *written = accept_comparison(lexer);
    if (!written && literal.kind == LP_LITERAL_BOOLEAN) {
        const bool holds = lp_cursor_is_word(literal.bytes, "true");
        node->kind = holds ? LP_CONDITION_ALL_OF : LP_CONDITION_ANY_OF;
        return LP_OK;
    }
    if (!written) {
        return lp_lexer_expected(lexer, "a comparison with a column", err);
    }
    if (literal.kind == LP_LITERAL_NUMBER && lp_lexer_peek(lexer, 0)->kind == LP_TOKEN_NUMBER) {
        return read_number_comparison(lexer, literal.bytes, *written, node, err);
    }
    comparison mirrored = *written;
    if (written->kind != LP_CONDITION_IN) {
        mirrored.kind =
            written->kind == LP_CONDITION_BELOW ? LP_CONDITION_ABOVE : LP_CONDITION_BELOW;
    }
    LP_TRY(read_column(lexer, node, err));
    return compare_with(lexer, mirrored, literal, node, err);
}

static lp_status read_any_of(lp_lexer *lexer, lp_predicate *node, lp_error *err);

static lp_status read_factor(lp_lexer *lexer, lp_predicate *node, lp_error *err)
{
    if (lp_lexer_accept(lexer, "NOT")) {
        LP_TRY(lp_lexer_descend(lexer, err));
        LP_TRY(read_factor(lexer, node, err));
        lp_lexer_ascend(lexer);
        node->negated = !node->negated;
        return LP_OK;
    }
    if (lp_lexer_accept(lexer, "(")) {
        LP_TRY(lp_lexer_descend(lexer, err));
        LP_TRY(read_any_of(lexer, node, err));
        lp_lexer_ascend(lexer);
        return lp_lexer_expect(lexer, ")", err);
    }
    if (lp_literal_is_next(lexer)) {
        return read_constant_first(lexer, node, err);
    }
    LP_TRY(read_column(lexer, node, err));
    return read_condition(lexer, node, err);
}

static lp_status read_all_of(lp_lexer *lexer, lp_predicate *node, lp_error *err)
{
    node->kind = LP_CONDITION_ALL_OF;
    do {
        lp_predicate *operand;
        LP_TRY(add_operand(lexer, node, &operand, err));
        LP_TRY(read_factor(lexer, operand, err));
    } while (lp_lexer_accept(lexer, "AND"));
    return LP_OK;
}

static lp_status read_any_of(lp_lexer *lexer, lp_predicate *node, lp_error *err)
{
    node->kind = LP_CONDITION_ANY_OF;
    do {
        lp_predicate *operand;
        LP_TRY(add_operand(lexer, node, &operand, err));
        LP_TRY(read_all_of(lexer, operand, err));
    } while (lp_lexer_accept(lexer, "OR"));
    return LP_OK;
}

lp_status lp_predicate_read(lp_lexer *lexer, const lp_predicate **out, lp_error *err)
{
    lp_predicate *root = LP_NEW(lexer->arena, lp_predicate, 1);
    LP_TRY_ALLOC(root, err);
    LP_TRY(read_any_of(lexer, root, err));
    *out = root;
    return LP_OK;
}

lp_status lp_predicate_parse(const char *text, lp_arena *arena, const lp_predicate **out,
                             lp_error *err)
{
    lp_lexer lexer;
    LP_TRY(lp_lexer_start(&lexer, lp_cursor_of_text(text), arena, err));
    /* A predicate copied out of a statement often brings its keyword and its semicolon along. */
    if (lp_token_is_name(lp_lexer_peek(&lexer, 1)) || lp_token_is(lp_lexer_peek(&lexer, 1), "(")) {
        lp_lexer_accept(&lexer, "WHERE");
    }
    LP_TRY(lp_predicate_read(&lexer, out, err));
    lp_lexer_accept(&lexer, ";");
    if (lp_lexer_peek(&lexer, 0)->kind != LP_TOKEN_END) {
        return lp_lexer_expected(&lexer, "AND, OR or the end", err);
    }
    return LP_OK;
}
