#include "model/property_text.h"

enum { MOST_PROPERTIES = 1000, MOST_KEY_PARTS = 100 };

lp_status lp_property_key_read(lp_lexer *lexer, const char **out, lp_error *err)
{
    const char *key = "";
    for (int parts = 0; parts < MOST_KEY_PARTS; parts++) {
        const lp_token *part = lp_lexer_peek(lexer, 0);
        if (!(lp_token_is_name(part) || part->kind == LP_TOKEN_STRING) || !part->text[0]) {
            return lp_lexer_expected(lexer, "a key", err);
        }
        lp_lexer_take(lexer);
        const lp_token *next = lp_lexer_peek(lexer, 0);
        const bool goes_on = lp_lexer_accept(lexer, ".") || lp_lexer_accept(lexer, "-");
        key = lp_arena_format(lexer->arena, "%s%s%s", key, part->text, goes_on ? next->text : "");
        LP_TRY_ALLOC(key, err);
        if (!goes_on) {
            *out = key;
            return LP_OK;
        }
    }
    return lp_lexer_expected(lexer, "a shorter key", err);
}

static lp_status read_value(lp_lexer *lexer, const char **out, lp_error *err)
{
    const bool negative =
        lp_lexer_peek(lexer, 1)->kind == LP_TOKEN_NUMBER && lp_lexer_accept(lexer, "-");
    const lp_token *token = lp_lexer_peek(lexer, 0);
    if (lp_token_is(token, "true") || lp_token_is(token, "false")) {
        *out = lp_token_is(token, "true") ? "true" : "false";
    } else if (token->kind == LP_TOKEN_STRING || token->kind == LP_TOKEN_DOUBLE_QUOTED ||
               token->kind == LP_TOKEN_NUMBER) {
        *out = lp_arena_format(lexer->arena, "%s%s", negative ? "-" : "", token->text);
        LP_TRY_ALLOC(*out, err);
    } else {
        return lp_lexer_expected(lexer, "a value in 'quotes'", err);
    }
    lp_lexer_take(lexer);
    return LP_OK;
}

lp_status lp_property_list_read(lp_lexer *lexer, lp_properties *out, lp_error *err)
{
    do {
        const size_t offset = lp_lexer_peek(lexer, 0)->offset;
        lp_property property;
        LP_TRY(lp_property_key_read(lexer, &property.key, err));
        if (lp_properties_get(out, property.key)) {
            return lp_lexer_fail(lexer, offset, err, "this property is given twice");
        }
        if (out->count == MOST_PROPERTIES) {
            return lp_lexer_fail(lexer, offset, err, "more than %d properties", MOST_PROPERTIES);
        }
        lp_lexer_accept(lexer, "=");
        LP_TRY(read_value(lexer, &property.value, err));
        LP_TRY_ALLOC(LP_PUSH(lexer->arena, out, property), err);
    } while (lp_lexer_accept(lexer, ","));
    return LP_OK;
}

lp_status lp_property_keys_read(lp_lexer *lexer, lp_texts *out, lp_error *err)
{
    do {
        const char *key;
        LP_TRY(lp_property_key_read(lexer, &key, err));
        LP_TRY_ALLOC(LP_PUSH(lexer->arena, out, key), err);
    } while (lp_lexer_accept(lexer, ","));
    return LP_OK;
}
