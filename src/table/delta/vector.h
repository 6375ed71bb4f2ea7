/*
 * vector.h: deletion vector descriptors (PROTOCOL.md, "Deletion Vector Descriptor Schema").
 */
#pragma once

#include "codec/json.h"
#include "model/file.h"

/* Exactly as the log has it, since a remove must repeat it. */
typedef struct {
    char storage; /* 'u' by UUID, 'p' by absolute path, 'i' inline */
    const char *text;
    int64_t offset; /* or LP_UNKNOWN */
    int64_t size;
    int64_t cardinality;
    const lp_delete_file *resolved; /* kept by lp_delta_vector_resolve */
} lp_delta_vector;

lp_status lp_delta_vector_parse(const lp_json *json, lp_arena *arena, lp_delta_vector **out,
                                lp_error *err);
lp_json *lp_delta_vector_json(const lp_delta_vector *vector, lp_arena *arena);

/* Sets `resolved`, once, to where the bitmap is. The arena must last as long as the vector. */
lp_status lp_delta_vector_resolve(lp_delta_vector *vector, const char *root, lp_arena *arena,
                                  lp_error *err);
