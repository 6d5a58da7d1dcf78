/* What a network's two passes do with tiles, which kernels/cpu/network/network.h describes. */
#pragma once
#include "cpu/isa.h"
#include "cpu/runner.h"
#include "network/devices.h"

/* Takes `count` rows from a program laid out like the request's input, and zeros for the rest. */
void mc_load_tile(const mc_network_request *request, mc_runner *runner, int64_t features, int64_t row,
                  int count, char *tile);
/* Writes `count` rows to the request's `out`. */
void mc_store_tile(const mc_network_request *request, const char *tile, int64_t features, int64_t row,
                   int count);

/* Makes the runner of a layer's activation or slope take `elements` in the place of the probe. */
void mc_supply_probe(const mc_network_layer *layer, const mc_program *program, mc_runner *runner,
                     const char *elements);
void mc_activate_tile(const mc_network_layer *layer, mc_runner *runner, char *to, const char *from);
/* Leaves `runner` as it is if the program has no steps. */
mc_status mc_open_tile_runner(const mc_program *program, mc_runner **runner);

/* Gives the layers' programs the shape of a tile. The result is how many rows are worth a task. */
int64_t mc_prepare_tiles(mc_network_request *request);

mc_status mc_cpu_network_gradient(mc_network_request *request);
