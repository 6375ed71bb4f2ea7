#include "cli/views.h"

enum { INDENT = 3 };

void lp_view_health(const lp_json *result, lp_screen *screen)
{
    const lp_json *scores = lp_json_get(result, "scores");
    const char *separator = ": ";
    lp_view_label(screen, "Health");
    lp_screen_print(screen, "%s of 100, %s", lp_words_count(result, "health").text,
                    lp_json_text_or(result, "grade", ""));
    for (size_t i = 0; i < lp_json_count(scores); i++) {
        const char *key = scores->members.items[i].key;
        const size_t first_word = strcspn(key, "_");
        if (lp_json_integer_or(scores, key, 100) < 100) {
            lp_screen_print(screen, "%s%.*s%s%s %s", separator, (int)first_word, key,
                            key[first_word] ? " " : "", key[first_word] ? key + first_word + 1 : "",
                            lp_words_count(scores, key).text);
            separator = ", ";
        }
    }
    lp_screen_newline(screen);
}

static void show_paragraph(const char *text, lp_screen *screen)
{
    lp_screen_print(screen, "%*s", INDENT, "");
    lp_screen_paragraph(screen, INDENT, text);
}

static void show_finding(size_t number, const lp_json *finding, lp_screen *screen)
{
    const bool is_cause = strcmp(lp_json_text_or(finding, "kind", ""), "cause") == 0;
    lp_screen_newline(screen);
    lp_screen_line(screen, "%zu. %s%s", number, is_cause ? "Cause: " : "",
                   lp_json_text_or(finding, "title", ""));
    show_paragraph(lp_json_text_or(finding, "evidence", ""), screen);
    show_paragraph(lp_json_text_or(finding, "fix", ""), screen);
    for (const char *line = lp_json_text_or(finding, "setting", ""); *line;) {
        const size_t length = strcspn(line, "\n");
        lp_screen_line(screen, "%*s  %.*s", INDENT, "", (int)length, line);
        line += length + (line[length] != '\0');
    }
    if (lp_json_get(finding, "command")) {
        lp_screen_line(screen, "%*s  %s", INDENT, "", lp_json_text_or(finding, "command", ""));
    }
}

void lp_view_advise(const lp_json *result, bool succeeded, lp_screen *screen)
{
    if (!succeeded) {
        return;
    }
    lp_view_label(screen, "Table");
    lp_screen_line(screen, "%s", lp_json_text_or(result, "location", ""));
    lp_view_label(screen, "Data");
    lp_screen_line(screen, "%s, %s", lp_words_counted(result, "files", "file").text,
                   lp_words_size(result, "bytes").text);
    lp_view_health(result, screen);
    const lp_json *findings = lp_json_get(result, "findings");
    for (size_t i = 0; i < lp_json_count(findings); i++) {
        show_finding(i + 1, lp_json_at(findings, i), screen);
    }
    if (lp_json_count(findings) == 0) {
        lp_screen_line(screen, "Nothing needs doing.");
    }
}
