/* Part of mooncube_private.h: what a gradient's tape needs of arrays.
 *
 * A storage with a tag is tracked. It can be viewed, described and evaluated; every other call fails with
 * MC_ERR_TRACKED before it does anything, so no operation escapes the tape. */

typedef struct {
    int64_t tag;      /* 0 if there is none */
    int64_t identity; /* equal for the views of one storage */
    int64_t count;    /* of elements in the storage */
    int64_t offset;   /* of the view's first element */
    bool pinned;      /* wrapped or exported */
    bool copied;      /* a write has had to copy it, for others that held its contents */
} mc_storage_info;
MC_API mc_status mc_storage_describe(const mc_array *a, mc_storage_info *info);
MC_API mc_status mc_set_tag(mc_array *a, int64_t tag);

/* The same view of a new storage with no tag, which shares its memory until either is written. Of pinned
 * memory it is a copy. */
MC_API mc_status mc_snapshot(const mc_array *a, mc_array *out);

/* Lazy arrays of one shape, near each other in the list, are computed in one pass, which shares their common
 * work. The rest stay lazy. */
MC_API mc_status mc_eval_together(const mc_array *const *arrays, int64_t count);

/* A view of the elements of `line`, which has one axis. The strides and the offset count steps along it. */
MC_API mc_status mc_restride(const mc_array *line, const mc_shape *shape, const int64_t *strides,
                             int64_t offset, mc_array *out);

typedef struct {
    double tag, offset; /* as in mc_storage_info, but Lua reads them for less */
    bool copied;
    int key_size;                     /* in bytes */
    int64_t key[3 + 2 * MC_MAX_AXES]; /* equal for views that differ only in their offsets and elements */
} mc_form;
MC_API mc_status mc_form_describe(const mc_array *a, mc_form *form);

/* The storages that have been given each tag. It keeps them alive, and takes their tags away in the end. */
typedef struct mc_tags mc_tags;
MC_API mc_status mc_tags_make(mc_tags **tags);
MC_API void mc_tags_free(mc_tags *tags);
/* Tags count from 1, and take memory up to the greatest. */
MC_API mc_status mc_tags_give(mc_tags *tags, mc_array *a, int tag);
MC_API void mc_tags_end(mc_tags *tags, int tag);

/* Snapshots of arrays that are not pinned, in far less memory than their handles take. */
typedef struct mc_shelf mc_shelf;
MC_API mc_status mc_shelve(const mc_array *const *arrays, int64_t count, mc_shelf **shelf);
/* Gives all of them, as often as asked. */
MC_API mc_status mc_shelf_take(const mc_shelf *shelf, mc_array *const *outs);
MC_API void mc_shelf_free(mc_shelf *shelf);
