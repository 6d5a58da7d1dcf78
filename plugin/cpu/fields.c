#include "cpu/isa.h"
#include "spatial/field_devices.h"

static void distance_field(const void *context, int variant, const mc_intrinsic_block *block) {
    mc_cpu->field->distance_field(context, variant, block);
}

const mc_fields_table mc_cpu_fields = {distance_field};
