/* Array and volume files are read in two stages. A format turns its header into a description, and touches no
 * sample. mc_read_samples turns any part of any description into an array. */
#pragma once
#include <limits.h>

#include "array/array.h"
#include "formats/volume/common/labels.h"
#include "io/input.h"
#include "io/output.h"
#include "io/paths.h"
#include "io/sources.h"

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "little-endian samples are used as they are");

typedef struct mc_format mc_format;
typedef struct mc_volume_plan mc_volume_plan;
typedef struct mc_chunk_request mc_chunk_request;
typedef struct mc_chunk_lane mc_chunk_lane;

/* By the axes of a description's shape. */
typedef struct {
    int64_t extent[MC_MAX_AXES];
    int64_t shard[MC_MAX_AXES]; /* of the blocks of chunks that are best read together, or 0 */
    int64_t lane_bytes;         /* the memory that decoding takes on each thread */
    int most_lanes;             /* threads that may decode at once; 0 for all */
} mc_chunk_grid;

/* What may follow the samples, besides a few stray bytes. */
typedef enum {
    MC_ENDS_ANYHOW,
    MC_ENDS_WITH_SAMPLES,
    MC_ENDS_WITH_SECTIONS /* which start with a keyword */
} mc_ending;

typedef struct {
    const mc_format *reader;          /* set before `describe` */
    const mc_volume_options *options; /* likewise, and never NULL there */
    const char *format;

    mc_shape shape;  /* for a volume: x, y, z, and then axes that count volumes, the first the fastest */
    mc_order order;  /* of those axes in the file */
    int stored_axes; /* set by mc_arrange_axes, which may add one */
    mc_dtype dtype;  /* as stored */
    bool big_endian;
    bool bare_array;         /* set before `describe` if it is wanted in its own shape, not as a volume */
    double slope, intercept; /* a value is slope * stored + intercept */

    mc_affine affine;
    mc_frame frame;
    mc_space space;
    const char *unit; /* static, or `unit_text` */
    char unit_text[16];

    /* What its volumes are, such as "colour channels", if the first is no fair default; static. */
    const char *index_picks;
    bool resampled; /* these two as in mc_volume_info */
    uint8_t stray_images;
    int64_t resolution_count; /* 1 by default */
    mc_labels labels;         /* filled by mc_add_label */
    mc_sources sources;       /* `path`, and every other file that a format gives to mc_add_source */

    char data_path[PATH_MAX];
    mc_encoding encoding;
    mc_ending ending;
    int64_t data_position;
    int64_t skipped;     /* of the bytes before that, by a header's word; -1 for all there are */
    int64_t member;      /* under MC_ZIP_MEMBER */
    mc_archive *archive; /* if it is open already */
    mc_bytes memory;     /* holds the whole file, unpacked, if its data is not NULL */

    /* A `describe` that sets `state` takes over from the fields above: the samples come from the format's
     * `read`, and the format itself must refuse a header that claims more than its files can hold. */
    void *state;
    int64_t block;        /* `read` gets whole multiples of so many samples, such as a slice; 1 by default */
    bool forwards_only;   /* going back among the samples would mean starting over */
    mc_chunk_grid chunks; /* for `read_chunk`; its `lane_bytes` count for `read` too */

    bool streamed;       /* it is read in many parts, and then mc_finish_samples is called */
    mc_input *input;     /* stays open for that, unless there is a `state` */
    int64_t most_blocks; /* that `read` gets at once, since each takes memory to decode; 0 for no limit */
    int64_t held_bytes;  /* that the format keeps in memory while it is read */
} mc_description;

/* All that the library knows of a format. registry.c lists them. */
struct mc_format {
    const char *extensions[8]; /* in lower case; a NULL ends them */
    /* Changes what differs from unscaled, row-major, little-endian samples in `path` itself, on a unit grid.
     */
    mc_status (*describe)(const char *path, mc_description *description);
    /* Only for formats that hold a bare array of any shape. */
    mc_status (*write_array)(const mc_array *a, mc_output *output);
    /* Optional: whether a folder, or a file with no known extension, is of this format. */
    bool (*claims)(const char *path);
    /* Optional: stores `count` samples of the file's dense layout, from `first` on, as `dtype` and
     * `big_endian` describe them. Cropping and scaling follow. */
    mc_status (*read)(const mc_description *file, int64_t first, int64_t count, void *samples);
    /* In place of `read`, for samples that are not scaled: answers in `lane`. Many threads call it at once.
     */
    mc_status (*read_chunk)(const mc_description *file, const mc_chunk_request *wanted, mc_chunk_lane *lane);
    /* Optional: a check of the header's claim that is too slow for `describe`, made before memory is taken.
     */
    mc_status (*confirm)(const mc_description *file);
    /* Optional: checks what follows the last samples that were read, such as a checksum. */
    mc_status (*finish)(const mc_description *file);
    /* Frees a `state` that is not NULL, also after `describe` has failed. */
    void (*release)(void *state);

    /* Optional: prepares a volume to be saved under one of `saved_as`, where ".gz" means packing it. */
    mc_status (*plan)(mc_volume_plan *plan);
    const char *saved_as[8];
    /* Optional: writes the planned volume, for a format that is not a header and then the samples. */
    mc_status (*write)(mc_volume_plan *plan, const char *path);
    bool saves_labels;
    bool has_datasets; /* it heeds the option `dataset` */

    /* Under its first extension it names no other file, and reads only through mc_open_samples. So
     * mc_decode_volume may take it from strangers. */
    bool self_contained;
    const char *header_extension; /* of a header that names its data files, or NULL */
    bool has_no_parser;           /* in this process, so there is nothing to fuzz */
};

mc_order mc_column_major(int ndim);

/* Where one of the format's extensions starts in `path`, as for mc_find_extension. */
const char *mc_format_extension(const mc_format *format, const char *path);

/* Reads the header, and refuses one that claims more than its file can hold. Where `bytes` has data, that is
 * the file, which `path` only names. `options` may be NULL. On MC_OK, end with mc_description_release. */
mc_status mc_describe_as(const mc_format *format, const char *path, mc_bytes bytes,
                         const mc_volume_options *options, bool bare_array, mc_description *description);
/* Refuses an option `resolution` that is not below `resolution_count`. */
mc_status mc_check_resolution(const mc_description *description);
/* Frees the `state` alone, which leaves the samples to the shared stage. */
void mc_release_state(mc_description *description);
void mc_description_release(mc_description *description);

/* Opens what holds the samples. */
mc_status mc_open_samples(const mc_description *file, mc_input *input);
/* Likewise, if it is still the file that was described. */
mc_status mc_open_unchanged(const mc_description *file, mc_input *input);

static inline bool mc_is_chunked(const mc_description *file) {
    return file->state && file->reader->read_chunk;
}

static inline bool mc_is_scaled(const mc_description *file) {
    return file->slope != 1 || file->intercept != 0;
}
/* The type that the values have after scaling. */
mc_dtype mc_loaded_dtype(const mc_description *file);
/* `part` is a view of the file's dense layout. The result is dense, in the file's axis order. It fails if a
 * file has changed meanwhile. */
mc_status mc_read_samples(const mc_description *description, const mc_layout *part, mc_device device,
                          mc_array *out);
/* Checks the rest of a streamed file, as mc_read_samples does for any other. */
mc_status mc_finish_samples(const mc_description *file);
/* Where the samples end; MC_ERR_FORMAT if that overflows. */
mc_status mc_claimed_length(const mc_description *description, int64_t *length);
