/* Part of mooncube_private.h: volumes that are read a few planes at a time, and so never held whole. */

typedef struct mc_slabs mc_slabs;

/* As mc_load_volume would give it, cropped too, but on the CPU. MC_ERR_UNSUPPORTED, with the reason, if it
 * cannot be read in order. A checksum is checked by the read that takes the last plane. */
MC_API mc_status mc_slabs_open(const char *path, const mc_volume_options *options, mc_slabs **slabs);
/* Of an array, stored or lazy, as it is now. Without `info`, it lies on a unit grid. */
MC_API mc_status mc_slabs_of_array(const mc_array *a, const mc_volume_info *info, mc_slabs **slabs);
/* What mc_smooth makes of `source`, bit for bit, computed on `device`. Takes over `source`, also on failure.
 */
MC_API mc_status mc_slabs_smoothed(mc_slabs *source, const double sigma[3], mc_device device,
                                   mc_slabs **slabs);
/* `source` as floats, with NaN for each sample that is not from `least` to `most`. Takes over `source`
 * likewise. */
MC_API mc_status mc_slabs_within(mc_slabs *source, double least, double most, mc_slabs **slabs);
/* Accepts NULL. */
MC_API void mc_slabs_close(mc_slabs *slabs);

typedef struct {
    mc_volume_info volume;
    int axis;          /* along which the planes are counted */
    int64_t own_bytes; /* the most memory that reading takes, beyond the planes that it is asked for */
} mc_slabs_info;
MC_API void mc_slabs_describe(const mc_slabs *slabs, mc_slabs_info *info);
/* Lets reading take up to `bytes` more, which spares a chunked file from being decoded many times. */
MC_API void mc_slabs_allow(mc_slabs *slabs, int64_t bytes);

/* Gives `count` planes from `first` on, computed if they were lazy, with axes x, y, z. Each call starts at or
 * after the end of the last. */
MC_API mc_status mc_slabs_read(mc_slabs *slabs, int64_t first, int64_t count, mc_array *out);

enum { MC_MOST_ENCLOSED = 16 };
typedef struct {
    int64_t first, end; /* layer n lies before plane n, so there is one more of them than of planes */
    int count;
    bool below;
    double levels[MC_MOST_ENCLOSED]; /* from the outermost surface inwards */
} mc_enclosure;
/* Adds to volumes[n] the layers' share of what the closed marching cubes mesh at levels[n] encloses, in
 * cells. The shares of all layers add up to the same bits however they are grouped. */
MC_API mc_status mc_slabs_enclose(mc_slabs *slabs, const mc_enclosure *wanted, double *volumes);
