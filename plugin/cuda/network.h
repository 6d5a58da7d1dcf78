/* What a network's kernels need: the source of each kind of layer, a table of the layers, and their
 * parameters. */
#pragma once
#include "core/memory.h"
#include "cuda/generate.h"
#include "kernels/common/network/network.h"
#include "network/devices.h"

enum {
    MC_VECTOR_BYTES = 16,
    MC_THREAD_ROW_BYTES = 2 * MC_VECTOR_BYTES,
    MC_NETWORK_SCRATCH_BYTES = 256 << 20,
    MC_WIDEST_GRADIENT = 170 /* two tiles of 128 bytes of rows, and their padding, fill 48 KiB */
};

typedef struct {
    mc_network_request *request;
    int size; /* of an element */
    int rows, pitch;
    bool in_shared, is_narrow;
    mc_layer_entry *entries;
    mc_source_text headers, *kinds;
    int kind_count;
    int64_t parameter_count, argument_count;
    mc_buffer host_table; /* the entries, then the programs' arguments */
    mc_buffer table, parameters, scratch;
} mc_gpu_network;

/* Close it also on failure. The caller then chooses the tile, unless the network is narrow, for which it has
 * at most `most_layers`. */
mc_status mc_gpu_network_open(mc_network_request *request, int most_layers, mc_gpu_network *net);
void mc_gpu_network_close(mc_gpu_network *net);
void mc_set_tile_rows(mc_gpu_network *net, int rows);

/* Writes a thread's share in a product with this many outputs. */
void mc_write_share(const mc_gpu_network *net, int64_t outputs, mc_source_text *source);
/* Writes a program, and gives where its arguments start in the list. `wide` may be NULL. */
mc_status mc_write_program(mc_gpu_network *net, const mc_program *program, const void *probe,
                           mc_source_text *source, int64_t *arguments, bool *wide);
/* Gives the place of new packed parameters. */
int64_t mc_reserve_parameters(mc_gpu_network *net, int64_t inputs, int64_t outputs);
/* Completes the source of a layer's kind, which is freed, and its entry, and puts both in the lists. */
mc_status mc_add_layer(mc_gpu_network *net, int n, mc_layer_entry entry, mc_source_text *source);

/* Once all layers are added, sends the table and packs the layers' parameters. */
mc_status mc_upload_network(mc_gpu_network *net);
mc_status mc_pack_layer(const mc_gpu_network *net, int64_t place, mc_layer_packing packing);

/* Starts `code` with the input's program, and adds the kinds. */
mc_status mc_write_network(mc_gpu_network *net, mc_generated *code);
mc_network_launch mc_network_launch_of(const mc_gpu_network *net);

mc_status mc_cuda_network_gradient(mc_network_request *request);
