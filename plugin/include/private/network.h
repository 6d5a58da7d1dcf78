/* Part of mooncube_private.h: multilayer perceptrons, with all layers fused. */

/* activation(weights x + bias). An activation is given as a lazy expression of a probe. */
typedef struct {
    const mc_array *weights;            /* (outputs, inputs) */
    const mc_array *bias;               /* (outputs), or NULL */
    const mc_array *probe, *activation; /* both NULL if there is none */
    const char *name;                   /* for messages, or NULL */
} mc_layer;

/* The type of a network's result: what `x`, the weights and the biases promote to, or float64 if that is no
 * float. `working` is the type that it computes in. The arrays may be tracked. */
MC_API mc_status mc_mlp_dtype(const mc_array *x, const mc_layer *layers, int count, mc_dtype *result,
                              mc_dtype *working);

/* An array of shape (2, outputs) and of the working type, which stands for any batch of a layer's sums. */
MC_API mc_status mc_mlp_probe(int64_t outputs, mc_dtype working, mc_device device, mc_array *out);
/* Whether each element of `activation` depends only on its column and on the same element of `probe`, and
 * nothing else has read the probe. Only then can a layer take them. */
MC_API mc_status mc_mlp_can_fuse(const mc_array *probe, const mc_array *activation, bool *can_fuse);

/* `x` is (..., inputs), and is not stored if it is lazy. The result is (..., outputs), stored, row-major. */
MC_API mc_status mc_mlp(const mc_array *x, const mc_layer *layers, int count, mc_array *out);

/* A layer's part in the gradient. The slope is its activation's derivative, as an expression of the same
 * probe.
 */
typedef struct {
    const mc_array *slope; /* NULL if there is no activation */
    bool
        slope_takes_result; /* in the slope, the probe stands for the activation's result, not for the sums */
    mc_array *weights, *bias; /* where their gradients go; NULL if one is not wanted */
} mc_layer_gradient;

/* The most inputs or outputs that mc_mlp_gradient takes in a layer. */
MC_API int64_t mc_mlp_gradient_widest(mc_device device);
/* From the gradient of a network's result to those of its parameters, and of `x` unless `of_x` is NULL. They
 * are of the working type. No extent may be zero. Hidden values are computed again, a tile at a time. */
MC_API mc_status mc_mlp_gradient(const mc_array *x, const mc_layer *layers,
                                 const mc_layer_gradient *gradients, int count, const mc_array *of_result,
                                 mc_array *of_x);
