/* Turns listed edges into vertices and normals, a batch at a time. */
#pragma once
#include "cpu/runner.h"
#include "surface/devices.h"

/* One thread's state. */
typedef struct {
    const mc_lattice *lattice;
    const mc_emission *request;
    mc_runner *runner;
    mc_stored_field stored;
    mc_edge_batch batch;
    mc_probes probes;
    mc_places places;
    float vertices[3 * MC_VERTEX_BATCH], normals[3 * MC_VERTEX_BATCH];
} mc_vertex_maker;

/* Leaves a runner to be freed with mc_record_free. */
mc_status mc_vertex_maker_open(mc_vertex_maker *maker, const mc_lattice *lattice, const mc_emission *request);
mc_lookahead mc_lookahead_of(const mc_vertex_maker *maker);
/* Fills `vertices`, and `normals` if the request has any, from at most MC_VERTEX_BATCH edges of a listing. */
void mc_make_vertices(mc_vertex_maker *maker, int32_t origin, const uint32_t *edges, int count);
/* The edges of the vertices that it made last. */
void mc_store_edges(const mc_vertex_maker *maker, int32_t *rows);
