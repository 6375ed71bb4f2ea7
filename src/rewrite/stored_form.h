/*
 * stored_form.h: rewriting files that no table schema governs.
 *
 * Each reader has its own idea of such a file's types, so nothing is converted: new files get their
 * inputs' schema byte for byte, and their footer keys. Only files of one form are merged.
 */
#pragma once

#include "rewrite/footer_keys.h"
#include "rewrite/rewrite.h"
#include "rewrite/source.h"

/* Zero is empty. */
typedef struct {
    lp_buffer meaning; /* equal for files that may be merged */
    lp_footer_keys keys;
    const char *writer_prefix; /* see lp_pq_write_options */
    lp_arena arena;
} lp_stored_form;

/* Reuses the form's memory, and borrows nothing. */
lp_status lp_stored_form_read(lp_stored_form *form, const lp_pq_footer *footer, lp_error *err);
void lp_stored_form_release(lp_stored_form *form);

/*
 * A copy of the file's schema, and the binding of any file that has it. The leaves that rows can be
 * ordered by get a field with the id of their namesake in `columns`.
 */
lp_status lp_stored_form_bind(const lp_field *columns, const lp_pq_footer *footer, lp_arena *arena,
                              lp_pq_schema *target, lp_binding *out, lp_error *err);

typedef LP_LIST(lp_file_list) lp_file_groups;

/* Reads the files' footers, and adds a group for each form. Files keep their order. */
lp_status lp_stored_form_group(const lp_rewriter *rewriter, const lp_file_list *files,
                               lp_arena *arena, lp_file_groups *out, lp_error *err);
