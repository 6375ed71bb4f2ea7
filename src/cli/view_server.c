/*
 * view_server.c: what `token` and `serve` print.
 */
#include "cli/views.h"

static void list_tokens(const lp_json *tokens, lp_screen *screen)
{
    if (lp_json_count(tokens) == 0) {
        lp_screen_line(screen, "There are no tokens. Make one with 'lakepack token create NAME'.");
        return;
    }
    lp_grid grid = {.layout = "lll"};
    lp_grid_add(&grid, "Name");
    lp_grid_add(&grid, "Access");
    lp_grid_add(&grid, "Created (UTC)");
    for (size_t i = 0; i < lp_json_count(tokens); i++) {
        const lp_json *token = lp_json_at(tokens, i);
        lp_grid_add(&grid, "%s", lp_json_text_or(token, "name", ""));
        lp_grid_add(&grid, lp_json_boolean_or(token, "read_only", false) ? "read-only" : "full");
        lp_grid_add(&grid, "%.10s", lp_json_text_or(token, "created_at", ""));
    }
    lp_grid_print(&grid, screen);
}

void lp_view_token(const lp_json *result, bool succeeded, lp_screen *screen)
{
    const char *secret = lp_json_text_or(result, "token", NULL);
    const lp_json *tokens = lp_json_get(result, "tokens");
    if (!succeeded) {
        return;
    }
    if (secret) {
        lp_screen_line(screen, "%s", secret);
    } else if (tokens) {
        list_tokens(tokens, screen);
    } else {
        lp_screen_line(screen, "Revoked the token '%s'.", lp_json_text_or(result, "name", ""));
    }
}

void lp_view_serve(const lp_json *result, bool succeeded, lp_screen *screen)
{
    if (succeeded && lp_json_boolean_or(result, "dry_run", false)) {
        lp_screen_line(screen, "The settings are valid. The server would listen at %s",
                       lp_json_text_or(result, "url", ""));
    }
}
