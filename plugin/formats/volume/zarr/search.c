#include "formats/volume/zarr/search.h"

#include <dirent.h>
#include <stdio.h>
#include <stdlib.h>

#include "core/threads.h"
#include "formats/volume/zarr/attributes.h"

enum { DEEPEST_GROUP = 8, MOST_LISTED = 12 };

/* It is large, and the host's stack may be small, so the levels of the search share its paths. */
typedef struct {
    const mc_zarr_store *store;
    char key[PATH_MAX], path[PATH_MAX], first[PATH_MAX];
    char listing[MC_MESSAGE_SIZE / 2];
    int count;
} search;

static int is_visible(const struct dirent *entry) {
    return entry->d_name[0] != '.' && entry->d_type != DT_REG;
}
static int by_name(const struct dirent **a, const struct dirent **b) {
    return strverscmp((*a)->d_name, (*b)->d_name);
}

static void note_volume(search *at) {
    size_t used = strlen(at->listing);
    if (at->count == 0) memcpy(at->first, at->key, sizeof at->first);
    if (at->count++ < MOST_LISTED)
        snprintf(at->listing + used, sizeof at->listing - used, "\n  %.200s", at->key);
}

/* Gives whether the node is a group to look into. */
static __attribute__((noinline)) mc_status examine(search *at, bool *is_plain_group) {
    bool exists;
    *is_plain_group = false;
    MC_TRY(mc_zarr_find(at->store, at->key, at->path, &exists));
    if (!mc_zarr_marker(at->path)) return MC_OK;
    mc_zarr_node node;
    mc_status status = mc_zarr_node_read(at->store, at->key, NULL, &node);
    if (mc_ome_image(&node) || mc_json_count_from(mc_json_first(mc_json_member(node.metadata, "shape"))) >= 3)
        note_volume(at);
    else
        *is_plain_group = !node.is_array;
    mc_zarr_node_free(&node);
    return status;
}

static mc_status search_group(search *at, int depth) {
    MC_TRY(mc_check_interrupt());
    MC_TRY(mc_zarr_join(at->store->root, at->key, at->path));
    struct dirent **entries;
    int count = scandir(at->path, &entries, is_visible, by_name);
    if (count < 0) return mc_blame_memory(mc_fail(MC_ERR_IO, "\"%.512s\": %s", at->path, strerror(errno)));
    size_t length = strlen(at->key);
    mc_status status = MC_OK;
    for (int n = 0; n < count; free(entries[n++])) {
        if (status != MC_OK || at->count > MOST_LISTED) continue;
        snprintf(at->key + length, PATH_MAX - length, "%s%s", length ? "/" : "", entries[n]->d_name);
        bool is_plain_group;
        status = examine(at, &is_plain_group);
        if (status == MC_OK && is_plain_group && depth < DEEPEST_GROUP && entries[n]->d_type != DT_LNK)
            status = search_group(at, depth + 1);
    }
    free(entries);
    return status;
}

mc_status mc_zarr_search(const mc_zarr_store *store, char key[PATH_MAX]) {
    search at = {store};
    snprintf(at.key, sizeof at.key, "%s", key);
    MC_TRY(search_group(&at, 1));
    if (at.count == 0) return mc_fail(MC_ERR_SHAPE, "it holds no image, and no array of three or more axes");
    if (at.count > 1)
        return mc_fail(MC_ERR_ARGUMENT, "it holds several volumes; set dataset to one of these:%s%s",
                       at.listing, at.count > MOST_LISTED ? "\n  and more" : "");
    memcpy(key, at.first, PATH_MAX);
    return MC_OK;
}
