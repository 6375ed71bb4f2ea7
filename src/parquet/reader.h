/*
 * reader.h: reads one column chunk as vectors, a page at a time, in any encoding.
 *
 * Pages are checked as they are decoded: checksums, levels, indices and lengths, and at the end
 * of the chunk its entries and rows against the footer. Errors name the column and the file.
 */
#pragma once

#include "parquet/file.h"
#include "parquet/vector.h"

typedef struct lp_pq_reader lp_pq_reader;

/* A reader is used by one thread at a time, for any number of chunks in turn. */
lp_status lp_pq_reader_create(lp_pq_reader **out, lp_error *err);
void lp_pq_reader_destroy(lp_pq_reader *reader);

/* The file is borrowed until the reader is started again. */
void lp_pq_reader_start(lp_pq_reader *reader, const lp_pq_file *file, size_t row_group,
                        size_t leaf);

/*
 * The next entries, from one page, starting at most `rows` rows; valid until the next call.
 * A row of a repeated column may go on in the next vector, so to read N whole rows, call with
 * what is left of N until no entries come. With rows still wanted, that is the chunk's end.
 */
lp_status lp_pq_reader_next(lp_pq_reader *reader, size_t rows, lp_pq_vector *out, lp_error *err);

/*
 * If a chunk's values would take many times its size without its dictionary, and many megabytes,
 * gives the dictionary's size; else zero. It looks at one page header at most.
 */
lp_status lp_pq_vital_dictionary_size(const lp_pq_file *file, size_t row_group, size_t leaf,
                                      size_t *size, lp_error *err);
