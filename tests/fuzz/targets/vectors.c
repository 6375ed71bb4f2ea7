/* A deletion vector: as a Puffin or Delta file holds it, and as a bare Roaring bitmap. */
#include <assert.h>

#include "codec/deletion_vector.h"
#include "fuzz.h"

enum { ROWS = 200001, WORDS = (ROWS + 63) / 64 };

void fuzz(lp_cursor input, lp_arena *arena)
{
    (void)arena;
    lp_cursor vector;
    lp_error err;
    if (lp_deletion_vector_unwrap(input, &vector, &err) != LP_OK) {
        vector = input;
    }
    uint64_t *bits = lp_alloc_zeroed(WORDS, sizeof *bits);
    int64_t cardinality;
    if (lp_deletion_vector_mark(vector, bits, ROWS, &cardinality, &err) == LP_OK) {
        for (size_t i = 0; i < WORDS; i++) {
            cardinality -= __builtin_popcountll(bits[i]);
        }
        assert(cardinality == 0 && bits[WORDS - 1] >> ROWS % 64 == 0);
    }
    lp_free(bits);
}
