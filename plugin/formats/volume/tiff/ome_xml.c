#include "formats/volume/tiff/ome_xml.h"

#include <math.h>
#include <stdio.h>

#include "io/text.h"
#include "io/xml.h"
#include "kernels/common/core/base.h"
#include "volume/lengths.h"

enum { LONGEST_UUID = 127 };

typedef struct {
    mc_ome *ome;
    int pixels_depth, block_depth, uuid_depth; /* of the open element of each kind, or 0 */
    char uuid[LONGEST_UUID + 1];
    int uuid_length;
} parser;

static mc_status refuse(const char *name, const char *value, const char *complaint) {
    return mc_fail(MC_ERR_FORMAT, "its OME-XML has %s=\"%.64s\", which %s", name, value, complaint);
}

/* Leaves `count` alone if the attribute is absent. */
static mc_status read_count(mc_xml_attributes list, const char *name, int least, int64_t *count) {
    const char *value = mc_xml_attribute(list, name);
    double number;
    if (!value) return MC_OK;
    if (!mc_parse_reals(value, 1, &number) || !(number >= least && number <= INT32_MAX) ||
        number != floor(number))
        return refuse(name, value, "is not a count");
    *count = (int64_t)number;
    return MC_OK;
}

static mc_status read_counts(mc_xml_attributes list, const char *prefix, int least, int64_t counts[3]) {
    for (int axis = 0; axis < 3; axis++) {
        char name[16];
        snprintf(name, sizeof name, "%s%c", prefix, "ZCT"[axis]);
        MC_TRY(read_count(list, name, least, &counts[axis]));
    }
    return MC_OK;
}

/* `*unit` is NULL if there is no such attribute, or if it is no length. */
static mc_status read_length(mc_xml_attributes list, const char *prefix, int axis, const char *usual_unit,
                             double *length, const mc_length **unit) {
    char name[24], unit_name[32];
    snprintf(name, sizeof name, "%s%c", prefix, "XYZ"[axis]);
    snprintf(unit_name, sizeof unit_name, "%sUnit", name);
    const char *value = mc_xml_attribute(list, name), *symbol = mc_xml_attribute(list, unit_name);
    if (!symbol) symbol = usual_unit;
    *unit = NULL;
    if (!value || mc_value_is(symbol, "pixel|referenceframe")) return MC_OK;
    if (!mc_parse_reals(value, 1, length)) return refuse(name, value, "is not a number");
    if (!isfinite(*length)) return MC_OK;
    /* To OME, Mm and Pm are mega- and petametres. */
    if (strcmp(symbol, "Mm") != 0 && strcmp(symbol, "Pm") != 0)
        *unit = mc_find_length(symbol, strlen(symbol));
    return *unit ? MC_OK : refuse(unit_name, symbol, "is not a supported unit");
}

/* Gives a zeroed item at the end of a list. */
static mc_status append(mc_buffer *list, int64_t *count, size_t size, void *item_pointer) {
    MC_TRY(mc_buffer_reserve(list, (*count + 1) * size));
    void *item = memset((char *)list->data + (*count)++ * size, 0, size);
    memcpy(item_pointer, (const void *)&item, sizeof item);
    return MC_OK;
}

static mc_status keep_text(mc_ome *ome, const char *text, int64_t *place) {
    if (!text) return MC_OK;
    size_t size = strlen(text) + 1;
    MC_TRY(mc_buffer_reserve(&ome->texts, ome->text_bytes + size));
    memcpy((char *)ome->texts.data + ome->text_bytes, text, size);
    *place = ome->text_bytes + 1;
    ome->text_bytes += (int64_t)size;
    return MC_OK;
}

static mc_ome_image *last_image(const mc_ome *ome) {
    return (mc_ome_image *)ome->images.data + ome->image_count - 1;
}
static mc_ome_block *last_block(const mc_ome *ome) {
    return (mc_ome_block *)ome->blocks.data + ome->block_count - 1;
}

static mc_status read_order(mc_xml_attributes list, mc_ome_image *image) {
    const char *order = mc_xml_attribute(list, "DimensionOrder");
    if (!order) return mc_fail(MC_ERR_FORMAT, "its OME-XML gives no DimensionOrder");
    if (strlen(order) != 5 || !mc_value_is(order, "xyzct|xyztc|xyczt|xyctz|xytzc|xytcz"))
        return refuse("DimensionOrder", order, "is not XY and an order of Z, C and T");
    for (int place = 0; place < 3; place++) {
        const char *letter = &order[2 + place];
        image->order[place] = mc_spells(letter, 1, "z")   ? MC_OME_Z
                              : mc_spells(letter, 1, "c") ? MC_OME_C
                                                          : MC_OME_T;
    }
    return MC_OK;
}

static mc_status start_pixels(mc_ome *ome, mc_xml_attributes list) {
    mc_ome_image *image;
    MC_TRY(append(&ome->images, &ome->image_count, sizeof *image, (void *)&image));
    *image = (mc_ome_image){
        .extent = {1, 1, 1}, .unit = "", .first_block = ome->block_count, .first_place = ome->place_count};
    MC_TRY(read_count(list, "SizeX", 1, &image->width));
    MC_TRY(read_count(list, "SizeY", 1, &image->height));
    MC_TRY(read_counts(list, "Size", 1, image->extent));
    if ((double)image->extent[0] * (double)image->extent[1] * (double)image->extent[2] > INT32_MAX)
        return mc_fail(MC_ERR_FORMAT, "its OME-XML claims more than %d planes in an image", INT32_MAX);
    const mc_length *common = NULL, *unit;
    for (int axis = 0; axis < 3; axis++) {
        double step;
        MC_TRY(read_length(list, "PhysicalSize", axis, "um", &step, &unit));
        if (!unit || step == 0) continue;
        if (!common) common = unit;
        image->step[axis] = fabs(step) * (unit->angstroms / common->angstroms);
        image->unit = common->name;
    }
    return read_order(list, image);
}

static mc_status start_block(mc_ome *ome, mc_xml_attributes list) {
    mc_ome_block *block;
    MC_TRY(append(&ome->blocks, &ome->block_count, sizeof *block, (void *)&block));
    last_image(ome)->block_count++;
    block->count = mc_xml_attribute(list, "IFD") ? 1 : -1;
    MC_TRY(read_count(list, "IFD", 0, &block->directory));
    MC_TRY(read_count(list, "NumPlanes", 0, &block->count)); /* its name in early schemas */
    MC_TRY(read_count(list, "PlaneCount", 0, &block->count));
    return read_counts(list, "First", 0, block->first);
}

static mc_status start_plane(mc_ome *ome, mc_xml_attributes list) {
    mc_ome_image *image = last_image(ome);
    const mc_length *common = mc_find_length(image->unit, strlen(image->unit)), *unit;
    if (!common) return MC_OK; /* a position means nothing to a grid of no size */
    mc_ome_place *place;
    MC_TRY(append(&ome->places, &ome->place_count, sizeof *place, (void *)&place));
    image->place_count++;
    for (int axis = 0; axis < 3; axis++) {
        double position;
        MC_TRY(read_length(list, "Position", axis, "reference frame", &position, &unit));
        place->position[axis] = unit ? position * (unit->angstroms / common->angstroms) : NAN;
    }
    return read_counts(list, "The", 0, place->plane);
}

static mc_status start_element(void *context, const mc_xml_element *element) {
    parser *state = context;
    mc_ome *ome = state->ome;
    const char *name = element->name;
    mc_xml_attributes list = element->attributes;
    int depth = element->depth;
    if (depth == 1) return keep_text(ome, mc_xml_attribute(list, "UUID"), &ome->uuid);
    if (depth == 2 && strcmp(name, "BinaryOnly") == 0)
        return keep_text(ome, mc_xml_attribute(list, "MetadataFile"), &ome->metadata_file);
    if (strcmp(name, "ModuloAlongZ") == 0)
        return mc_fail(MC_ERR_UNSUPPORTED,
                       "its OME-XML folds another axis into Z (ModuloAlongZ), which is not supported");
    if (depth == 3 && strcmp(name, "Pixels") == 0) {
        state->pixels_depth = depth;
        return start_pixels(ome, list);
    }
    if (state->block_depth && depth == state->block_depth + 1 && strcmp(name, "UUID") == 0) {
        state->uuid_depth = depth;
        state->uuid_length = 0;
        return keep_text(ome, mc_xml_attribute(list, "FileName"), &last_block(ome)->file_name);
    }
    if (!state->pixels_depth || depth != state->pixels_depth + 1) return MC_OK;
    if (strcmp(name, "Channel") == 0)
        return read_count(list, "SamplesPerPixel", 1, &last_image(ome)->samples);
    if (strcmp(name, "Plane") == 0) return start_plane(ome, list);
    if (strcmp(name, "TiffData") != 0) return MC_OK;
    state->block_depth = depth;
    return start_block(ome, list);
}

static mc_status end_element(void *context, int depth) {
    parser *state = context;
    if (depth == state->block_depth) state->block_depth = 0;
    if (depth == state->uuid_depth) {
        state->uuid_depth = 0;
        state->uuid[state->uuid_length] = '\0';
        return keep_text(state->ome, state->uuid, &last_block(state->ome)->uuid);
    }
    if (depth != state->pixels_depth) return MC_OK;
    state->pixels_depth = 0;
    mc_ome_image *image = last_image(state->ome);
    int64_t samples = MC_MAX(image->samples, 1);
    if (image->extent[MC_OME_C] % samples != 0)
        return mc_fail(MC_ERR_FORMAT, "in its OME-XML, SizeC is no multiple of SamplesPerPixel");
    image->extent[MC_OME_C] /= samples;
    return MC_OK;
}

static mc_status add_text(void *context, const char *text, int length) {
    parser *state = context;
    for (int i = 0; state->uuid_depth && i < length && state->uuid_length < LONGEST_UUID; i++)
        if (!mc_is_space(text[i])) state->uuid[state->uuid_length++] = text[i];
    return MC_OK;
}

mc_status mc_ome_parse(const char *xml, int64_t size, mc_ome *ome) {
    if (size > MC_LONGEST_OME_XML)
        return mc_fail(MC_ERR_UNSUPPORTED, "its OME-XML is longer than %d MiB", MC_LONGEST_OME_XML >> 20);
    for (; size > 0 && mc_is_space(*xml); size--)
        xml++;
    parser state = {ome};
    return mc_xml_parse(&(mc_xml_handlers){"its OME-XML", &state, start_element, end_element, add_text}, xml,
                        size);
}

void mc_ome_free(mc_ome *ome) {
    mc_buffer_free(&ome->images);
    mc_buffer_free(&ome->blocks);
    mc_buffer_free(&ome->places);
    mc_buffer_free(&ome->texts);
    *ome = (mc_ome){0};
}
