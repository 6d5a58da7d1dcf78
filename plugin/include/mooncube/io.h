/* Part of mooncube.h: files. A file's extension, in any letter case and before any ".gz", names its format.
 *
 * Files are read into memory, and one that changes meanwhile is an error. Large uncompressed data can be
 * mapped instead. Writing to a mapped array leaves the file alone, but rewriting the file in place changes
 * the array, and shortening it ends the process. Replacing it, as mc_save does, is safe. */

/* NPY, or a PNG, BMP or JPEG picture. The array has the file's axis order in memory. */
MC_API mc_status mc_load(const char *path, mc_device device, mc_array *out);
MC_API mc_status mc_load_mapped(const char *path, mc_device device, mc_array *out);
/* NPY, from any view on any device. The file appears whole or not at all. */
MC_API mc_status mc_save(const mc_array *a, const char *path);

/* NPZ: named arrays in a zip archive, stored or deflated. */
typedef struct mc_archive mc_archive;
MC_API mc_status mc_archive_open(const char *path, mc_archive **archive);
/* The member's file name, which is the array's name and ".npy". NULL past the last. */
MC_API const char *mc_archive_name(const mc_archive *archive, int64_t index);
MC_API mc_status mc_archive_load(mc_archive *archive, int64_t index, mc_device device, mc_array *out);
/* Accepts NULL. */
MC_API void mc_archive_close(mc_archive *archive);

typedef struct {
    const char *name; /* UTF-8 */
    const mc_array *array;
} mc_named_array;
MC_API mc_status mc_save_archive(const mc_named_array *arrays, int64_t count, bool compress,
                                 const char *path);

/* PNG, from rows, columns and perhaps 1 to 4 channels of uint8, uint16, bool, or floats from 0 to 1. */
MC_API mc_status mc_save_image(const mc_array *a, const char *path);

/* What a world's coordinates are relative to. The numbers are NIfTI's codes. */
typedef enum {
    MC_SPACE_UNKNOWN,
    MC_SPACE_SCANNER,
    MC_SPACE_ALIGNED,
    MC_SPACE_TALAIRACH,
    MC_SPACE_MNI,
    MC_SPACE_TEMPLATE
} mc_space;

/* A segment in a file's own table. */
typedef struct {
    int64_t number;       /* no other label of the file has it; `value`, wherever that is unique */
    int64_t index, value; /* in which volume, and as which number, it is stored */
    char name[256];       /* UTF-8, perhaps empty; a longer one is cut */
    uint8_t color[3];     /* red, green, blue */
    bool has_color;
    uint64_t reserved[2];
} mc_label;

typedef struct {
    const char *format; /* such as "NIfTI-1"; static */
    int64_t extent[3];  /* x, y, z */
    int64_t count;      /* the volumes in the file */
    mc_dtype dtype;     /* as loaded, after any scaling */
    mc_affine affine;
    mc_frame frame;
    char unit[16]; /* empty if the file names none */
    int64_t label_count;
    mc_space space;
    bool needs_index;         /* its volumes are colours, or the like, so that the first is no fair default */
    bool resampled;           /* its slices lie at uneven steps, and the samples are interpolated */
    uint8_t stray_images;     /* of another form within the series, which are left out */
    int64_t resolution_count; /* the levels of its pyramid; 1 if it has none */
    uint64_t reserved[1];
} mc_volume_info;

/* Bare samples in a file of any name, with the first axis the fastest. */
typedef struct {
    mc_shape shape; /* with no axes, the file is not raw */
    mc_dtype dtype;
    bool big_endian;
    int64_t offset;       /* the bytes before the samples */
    bool more_may_follow; /* otherwise the samples must end with the file */
} mc_raw_options;

/* All zeros reads the whole first volume to the CPU. */
typedef struct {
    int64_t index;
    mc_range crop[3];  /* a step of 0 keeps the axis whole */
    double spacing[3]; /* replaces the file's, before the crop; 0 keeps it */
    mc_device device;
    const char *series; /* picks one from a folder that holds several; may be NULL */
    mc_raw_options raw;
    bool has_index;      /* an `index` of 0 is a choice, not the default */
    bool map;            /* where the samples lie in the file as they do in memory */
    bool outside_folder; /* lets a header name data files outside its own folder */
    const char *dataset; /* picks an array or an image within HDF5 or Zarr; may be NULL */
    int64_t resolution;  /* the level of a pyramid; 0 is the finest */
    uint64_t reserved[1];
} mc_volume_options;

/* Reads only the header. The affine is the file's, even if it is singular. Of the options, which may be NULL,
 * only `index`, `series`, `dataset`, `resolution`, `raw` and `outside_folder` count, and `spacing` for a file
 * that is refused without.
 */
MC_API mc_status mc_volume_describe(const char *path, const mc_volume_options *options, mc_volume_info *info);
/* Likewise. Stores the first `capacity` of the file's labels, and gives the `count` of them all. */
MC_API mc_status mc_volume_labels(const char *path, const mc_volume_options *options, mc_label *labels,
                                  int64_t capacity, int64_t *count);

/* Gives a 3-d array whose axes are the file's x, y, z, and describes it in `info`. */
MC_API mc_status mc_load_volume(const char *path, const mc_volume_options *options, mc_array *data,
                                mc_volume_info *info);
