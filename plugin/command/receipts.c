/* Receipts lie on many small shelves, so that keeping one within its bounds takes the same short time however
 * many there are. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "io/output.h"
#include "jit/cache.h"

enum { SHELVES = 256, MOST_ON_A_SHELF = 512 };

typedef struct {
    uint64_t recipe, inode;
    int64_t size, modified, changed;
} receipt;

typedef struct {
    char text[16];
} shelf_name;

static mc_cache_shelf shelf_for(const char *output, shelf_name *name) {
    snprintf(name->text, sizeof name->text, "/receipts/%02x", (unsigned)(mc_hash_text(output) % SHELVES));
    return (mc_cache_shelf){name->text, ".mcreceipt", MOST_ON_A_SHELF, .writes_between_prunings = 1};
}

static bool receipt_for(const char *output, const char *recipe, receipt *made) {
    mc_path_state state;
    if (!mc_path_state_of(output, &state) || !state.is_file) return false;
    *made = (receipt){mc_hash_text(recipe), state.inode, state.size, state.modified, state.changed};
    return true;
}

void mc_receipt_write(const char *output, const char *recipe) {
    receipt made;
    /* Another command may have replaced the file already. */
    if (!receipt_for(output, recipe, &made) || made.inode != mc_output_last_inode()) return;
    mc_cache_shelf shelf = shelf_for(output, &(shelf_name){0});
    mc_shelf_write(&shelf, output, &made, sizeof made);
}

bool mc_receipt_matches(const char *output, const char *recipe) {
    receipt expected;
    if (!receipt_for(output, recipe, &expected)) return false;
    mc_cache_shelf shelf = shelf_for(output, &(shelf_name){0});
    size_t size;
    void *kept = mc_shelf_read(&shelf, output, &size);
    bool matches = kept && size == sizeof expected && memcmp(kept, &expected, size) == 0;
    free(kept);
    return matches;
}

uint64_t mc_digest(const char *text) { return mc_hash_text(text); }
