/*
 * sql_completion.h: the words that could finish what the user has begun to type.
 */
#pragma once

#include "base/arena.h"

/* The unfinished word, with its dots, at the end of a line. */
lp_cursor lp_completion_word(lp_cursor line);

/*
 * The keywords and tables that start with `word`, in any case. After a table and a dot come its
 * metadata tables. False when out of memory.
 */
bool lp_completion_find(lp_cursor word, const lp_texts *tables, lp_arena *arena, lp_texts *out);

/* How many bytes the candidates, of which there is at least one, all start with. */
size_t lp_completion_shared_length(const lp_texts *candidates);
