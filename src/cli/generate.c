#include "cli/generate.h"

#include "ops/call.h"
#include "ops/result.h"

enum { KIND };

static const char *const KINDS[] = {"man", "bash", "zsh", "fish", NULL};
static void (*const WRITERS[])(lp_buffer *) = {lp_generate_man_page, lp_generate_bash,
                                               lp_generate_zsh, lp_generate_fish};

static const lp_parameter parameters[] = {
    [KIND] = {"kind", LP_PARAMETER_CHOICE, "KIND", "The man page, or a shell", .choices = KINDS,
              .positional = true, .required = true},
    {0},
};

static const lp_result_column columns[] = {
    {"text", LP_COLUMN_TEXT, "The file's contents"},
    {0},
};

static lp_status generate(lp_call *call, lp_error *err)
{
    lp_buffer text = {0};
    WRITERS[call->arguments[KIND].number](&text);
    const lp_status status = lp_buffer_check(&text, err);
    lp_result_take_text(call->arena, call->result, "text", &text);
    return status;
}

const lp_operation lp_generate_operation = {
    .name = "generate",
    .summary = "Print the man page, or a shell's completions",
    .description = "Prints the man page, or the completions for a shell. The Debian package and "
                   "'make install' put them in place; after pip, save them yourself.",
    .examples =
        (const lp_example[]){
            {"man | man -l -", "Read the man page"},
            {"fish > ~/.config/fish/completions/lakepack.fish", "Have fish complete commands"},
            {0},
        },
    .parameters = parameters,
    .columns = columns,
    .effect = LP_EFFECT_READS,
    .run = generate,
};
