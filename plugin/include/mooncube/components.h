/* Part of mooncube.h: the connected pieces of a mask, and the measures of labels. A mask is a 3-d array of
 * any type, whose samples are inside where they are not 0. Results are on its device, with the same bits on
 * each. */

/* All zeros is the default. */
typedef struct {
    int32_t connectivity; /* 6, 18 or 26 neighbours; 0 is 6 */
    int64_t min_samples;  /* smaller components get the label 0 */
    uint64_t reserved[4];
} mc_component_options;

/* int32 labels from 1 to `count`, the largest component first. Of two with one size, the first is that with
 * the lowest sample by z, then y, then x. */
MC_API mc_status mc_mask_components(const mc_array *mask, const mc_component_options *options,
                                    mc_array *labels, int64_t *count);

/* Bools: the mask, and the outside samples from which no path across faces leads to the border. */
MC_API mc_status mc_mask_fill_holes(const mc_array *mask, mc_array *out);

/* Each has a row for every label, in rising order. */
typedef enum {
    MC_STAT_LABEL,  /* int64, or uint64 as the labels are */
    MC_STAT_COUNT,  /* int64 */
    MC_STAT_CENTRE, /* (n, 3) float64: the mean of the samples' positions in the world */
    MC_STAT_LOW,    /* likewise their least */
    MC_STAT_HIGH,   /* and their greatest */
    MC_STAT_FIRST,  /* (n, 3) int64: the least index on each axis */
    MC_STAT_LAST,   /* and the greatest */
    MC_STAT_MEAN,   /* float64. These three are of the values, and NaN if one is */
    MC_STAT_MIN,    /* of the values' type */
    MC_STAT_MAX,
    MC_STAT_COLUMNS
} mc_stat_column;

/* Measures each value but 0 and NaN of a 3-d array of whole numbers. `columns` has MC_STAT_COLUMNS handles,
 * of which any may be NULL. So may `affine`, and `values`, whose columns then become empty handles. */
MC_API mc_status mc_label_stats(const mc_array *labels, const mc_array *values, const mc_affine *affine,
                                mc_array *const *columns);

/* The same as jobs. */
MC_API mc_status mc_mask_components_start(const mc_array *mask, const mc_component_options *options,
                                          mc_job **job);
MC_API mc_status mc_mask_components_finish(mc_job *job, mc_array *labels, int64_t *count);
MC_API mc_status mc_mask_fill_holes_start(const mc_array *mask, mc_job **job);
MC_API mc_status mc_mask_fill_holes_finish(mc_job *job, mc_array *out);
MC_API mc_status mc_label_stats_start(const mc_array *labels, const mc_array *values, const mc_affine *affine,
                                      mc_job **job);
MC_API mc_status mc_label_stats_finish(mc_job *job, mc_array *const *columns);
