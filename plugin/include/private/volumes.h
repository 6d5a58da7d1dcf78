/* Part of mooncube_private.h: what a Lua kernel needs to read a field between its samples. */

typedef struct {
    int variant;
    double last[3], map[3][4]; /* as in kernels/common/volume/interpolation.h */
    bool is_compact;
    int64_t strides[3], first; /* of a compact field's places */
} mc_field_placement;

/* The field may be tracked. */
MC_API mc_status mc_field_place(const mc_array *field, const mc_affine *affine, mc_field_placement *out);
/* What the placement of a compact field refers to: its memory, as samples of its type. */
MC_API mc_status mc_compact_memory(const mc_array *field, mc_array *out);
