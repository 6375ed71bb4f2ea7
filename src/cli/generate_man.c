/*
 * generate_man.c: lakepack(1), in the macros of man(7).
 */
#include "base/version.h"
#include "cli/arguments.h"
#include "cli/commands.h"
#include "cli/generate.h"
#include "cli/help.h"

static const struct {
    const char *name;
    const char *meaning;
} VARIABLES[] = {
    {"LAKEPACK_STATE", "The folder of lakepack's own records (default: $XDG_STATE_HOME/lakepack)"},
    {"PYICEBERG_CATALOG__*", "Catalogs' settings, as pyiceberg reads them"},
    {"SSL_CERT_FILE", "The trusted certificate authorities (default: the system's)"},
};

/* roff would turn these into typographic marks, which no shell takes. */
static const char *escape_of(char c)
{
    switch (c) {
    case '\\':
        return "\\e";
    case '-':
        return "\\-";
    case '\'':
        return "\\(aq";
    case '`':
        return "\\(ga";
    case '~':
        return "\\(ti";
    default:
        return NULL;
    }
}

/* One line of text, after a macro or after nothing. */
static void line(lp_buffer *out, const char *macro, const char *text)
{
    lp_buffer_format(out, "%s\\&", macro);
    for (; *text; text++) {
        const char *escape = escape_of(*text);
        lp_buffer_append(out, escape ? escape : text, escape ? strlen(escape) : 1);
    }
    lp_buffer_byte(out, '\n');
}

/* Likewise, and releases the text. */
static void take_line(lp_buffer *out, const char *macro, lp_buffer *text)
{
    line(out, macro, lp_buffer_string(text));
    out->failed |= text->failed;
    lp_buffer_release(text);
}

static void write_parameters(const lp_operation *operation, lp_buffer *out)
{
    lp_buffer text = {0};
    for (const lp_parameter *parameter = operation->parameters; parameter->name; parameter++) {
        lp_help_term(parameter, &text);
        take_line(out, ".TP\n.B ", &text);
        lp_help_meaning(parameter, &text);
        take_line(out, "", &text);
    }
}

static void write_command(const lp_operation *command, lp_buffer *out)
{
    lp_buffer text = {0};
    lp_help_usage(command, &text);
    take_line(out, ".SS ", &text);
    line(out, "", command->description);
    for (const char *const *alias = command->aliases; alias && *alias; alias++) {
        lp_buffer_format(out, "Another name for it is\n.BR %s .\n", *alias);
    }
    write_parameters(command, out);
    for (const lp_example *example = command->examples; example->arguments; example++) {
        line(out, ".PP\n.EX\n# ", example->purpose);
        lp_buffer_format(&text, "lakepack %s %s", command->name, example->arguments);
        take_line(out, "", &text);
        lp_buffer_text(out, ".EE\n");
    }
}

void lp_generate_man_page(lp_buffer *out)
{
    lp_buffer_format(out, ".TH LAKEPACK 1 \"\" \"lakepack %s\"\n.nh\n.ad l\n", lp_version());
    lp_buffer_text(out, ".SH NAME\nlakepack \\- " LP_HELP_PURPOSE "\n"
                        ".SH SYNOPSIS\n.B lakepack\nCOMMAND [ARGUMENTS] [OPTIONS]\n"
                        ".SH DESCRIPTION\n");
    for (size_t i = 0; lp_command_at(i); i++) {
        line(out, ".TP 12\n.B ", lp_command_at(i)->name);
        line(out, "", lp_command_at(i)->summary);
    }
    lp_buffer_text(out, ".SH OPTIONS\nEvery command takes these, and\n.BR \\-\\-help .\n");
    write_parameters(&lp_global_options, out);
    lp_buffer_text(out, ".SH COMMANDS\n");
    for (size_t i = 0; lp_command_at(i); i++) {
        write_command(lp_command_at(i), out);
    }
    lp_buffer_text(out, ".SH EXIT STATUS\n");
    for (int code = 0; lp_help_exit_codes[code]; code++) {
        lp_buffer_format(out, ".TP\n.B %d\n", code);
        line(out, "", lp_help_exit_codes[code]);
    }
    lp_buffer_text(out, ".SH ENVIRONMENT\n");
    for (size_t i = 0; i < LP_COUNT(VARIABLES); i++) {
        line(out, ".TP\n.B ", VARIABLES[i].name);
        line(out, "", VARIABLES[i].meaning);
    }
}
