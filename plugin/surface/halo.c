#include "surface/halo.h"

#include "kernels/common/surface/halo.h"

mc_status mc_leave_out_halo(const mc_surface_setup *setup, mc_extraction *extraction, mc_buffer *memory) {
    mc_lattice *lattice = &extraction->lattice;
    if (!lattice->cells)
        MC_TRY(mc_buffer_allocate(extraction->device, (size_t)lattice->words * sizeof(uint64_t), memory));
    mc_cell_box box = {*lattice, .cells = lattice->cells ? lattice->cells : memory->data};
    for (int axis = 0; axis < 3; axis++) {
        int place = setup->geometry.place[axis], start = setup->geometry.start[axis];
        /* A chunk has the dual quads around the edges of its first planes, and its neighbour those of its
         * last. */
        box.first[place] = setup->halo - (setup->method == MC_DUAL) - start;
        box.end[place] = setup->extent[axis] - 1 - setup->halo - start;
    }
    lattice->cells = box.cells;
    return MC_RUN_PASS(extraction->device, mc_keep_cells_in_box, lattice->words, &box);
}
