/* Part of mooncube.h: distances, morphology and medians of 3-d arrays whose axes are x, y, z.
 *
 * A mask has any type, and its samples are inside where they are not zero. Lengths are in the world, where
 * `affine` places it. */

/* As float32, from each inside sample to the nearest outside one, or infinity if there is none; 0 outside.
 * With `is_signed` those are negative, and an outside sample has its distance to the nearest inside one.
 * MC_ERR_ARGUMENT if the affine is sheared. */
MC_API mc_status mc_mask_distance(const mc_array *mask, const mc_affine *affine, bool is_signed,
                                  mc_array *out);

/* As float32, twice the greatest such distance of a sample that is nearer than that to this one.
 * MC_ERR_ARGUMENT if the affine is sheared. */
MC_API mc_status mc_mask_thickness(const mc_array *mask, const mc_affine *affine, mc_array *out);

typedef enum { MC_DILATE, MC_ERODE, MC_OPEN, MC_CLOSE } mc_morphology;

/* As bool, by the ball of all offsets that are no longer than `radius`. The border erodes nothing, and
 * closing works as if empty space lay around the mask. */
MC_API mc_status mc_mask_morph(const mc_array *mask, const mc_affine *affine, mc_morphology operation,
                               double radius, mc_array *out);

enum { MC_MAX_MEDIAN_REACH = 10 };

/* The median of the cube of 2 reach + 1 samples a side around each, in the field's own type. Border samples
 * repeat outwards, and NaN counts as greater than any number. */
MC_API mc_status mc_median_filter(const mc_array *field, int64_t reach, mc_array *out);

/* The same as jobs. */
MC_API mc_status mc_mask_distance_start(const mc_array *mask, const mc_affine *affine, bool is_signed,
                                        mc_job **job);
MC_API mc_status mc_mask_distance_finish(mc_job *job, mc_array *out);
MC_API mc_status mc_mask_thickness_start(const mc_array *mask, const mc_affine *affine, mc_job **job);
MC_API mc_status mc_mask_thickness_finish(mc_job *job, mc_array *out);
MC_API mc_status mc_mask_morph_start(const mc_array *mask, const mc_affine *affine, mc_morphology operation,
                                     double radius, mc_job **job);
MC_API mc_status mc_mask_morph_finish(mc_job *job, mc_array *out);
MC_API mc_status mc_median_filter_start(const mc_array *field, int64_t reach, mc_job **job);
MC_API mc_status mc_median_filter_finish(mc_job *job, mc_array *out);
