/* OME-TIFF. A file's volumes are those with a plane in it. Their other planes may lie in other files. */
#include <stdlib.h>

#include "formats/volume/tiff/account.h"
#include "formats/volume/tiff/ome_xml.h"
#include "io/text.h"

enum { LONGEST_UUID = 128 };

typedef struct {
    const mc_tiff_reading *from;
    mc_ome ome;
    char uuid[LONGEST_UUID]; /* of the file being read */
    bool names_one_file;
    mc_buffer volumes; /* of volume_key */
    mc_buffer slices;  /* of slice_source, for the volume that is wanted */
    int64_t volume_count, slice_count;
} dataset;

typedef struct {
    int64_t image, time, channel;
    int samples;
} volume_key;

typedef struct {
    int64_t z, directory, member;
} slice_source;

bool mc_is_ome(const char *text) {
    if (strncmp(text, "\xef\xbb\xbf", 3) == 0) text += 3;
    return *mc_skip_space(text) == '<' && (strstr(text, "<OME") || strstr(text, ":OME"));
}

static mc_ome_image *image_of(const dataset *set, int64_t index) {
    return (mc_ome_image *)set->ome.images.data + index;
}

static mc_ome_block *block_of(const dataset *set, int64_t index) {
    return (mc_ome_block *)set->ome.blocks.data + index;
}

static int64_t plane_count(const mc_ome_image *image) {
    return image->extent[0] * image->extent[1] * image->extent[2];
}

static int64_t stride_of(const mc_ome_image *image, int axis) {
    int64_t stride = 1;
    for (int place = 0; image->order[place] != axis; place++)
        stride *= image->extent[image->order[place]];
    return stride;
}

static int64_t plane_number(const mc_ome_image *image, const int64_t plane[3]) {
    return plane[0] * stride_of(image, 0) + plane[1] * stride_of(image, 1) + plane[2] * stride_of(image, 2);
}

static int64_t coordinate(const mc_ome_image *image, int64_t number, int axis) {
    return number / stride_of(image, axis) % image->extent[axis];
}

static mc_status parse_companion_tiff(const char *path, mc_ome *ome) {
    mc_tiff *tiff;
    const char *text;
    MC_TRY(mc_tiff_open(path, &tiff));
    mc_status status = mc_tiff_text(tiff, NULL, MC_TIFF_DESCRIPTION, &text);
    if (status == MC_OK) status = mc_ome_parse(text, (int64_t)strlen(text), ome);
    mc_tiff_close(tiff);
    return status;
}

static mc_status parse_companion(const mc_format *tiff, const char *path, mc_ome *ome) {
    if (mc_format_extension(tiff, path)) return parse_companion_tiff(path, ome);
    mc_input input;
    MC_TRY(mc_input_open(path, MC_RAW, &input));
    mc_buffer text = {0};
    int64_t size;
    mc_status status = mc_input_read_all(&input, MC_LONGEST_OME_XML, "its OME-XML", &text, &size);
    if (status == MC_OK) status = mc_ome_parse(text.data, size, ome);
    mc_buffer_free(&text);
    mc_input_close(&input);
    return status;
}

static mc_status parse(dataset *set, const char *text) {
    mc_ome *ome = &set->ome;
    MC_TRY(mc_ome_parse(text, (int64_t)strlen(text), ome));
    strncat(set->uuid, mc_ome_text(ome, ome->uuid), sizeof set->uuid - 1);
    bool has_companion = ome->metadata_file;
    if (has_companion) {
        char path[PATH_MAX];
        MC_TRY(mc_locate_named(set->from, mc_ome_text(ome, ome->metadata_file), path));
        MC_TRY(mc_add_source(&set->from->description->sources, path));
        mc_ome_free(ome);
        mc_status status = mc_naming_file(path, parse_companion(set->from->description->reader, path, ome));
        if (status != MC_OK) return mc_fail(status, "its metadata is in %s", mc_last_error());
    }
    if (ome->image_count == 0) return mc_fail(MC_ERR_FORMAT, "its OME-XML describes no image");
    set->names_one_file = !has_companion;
    for (int64_t index = 1; index < ome->block_count; index++)
        set->names_one_file &= strcmp(mc_ome_text(ome, block_of(set, index)->file_name),
                                      mc_ome_text(ome, block_of(set, 0)->file_name)) == 0 &&
                               strcmp(mc_ome_text(ome, block_of(set, index)->uuid),
                                      mc_ome_text(ome, block_of(set, 0)->uuid)) == 0;
    return MC_OK;
}

/* The UUID outlasts a change of the file's name. */
static bool is_own(const dataset *set, const mc_ome_block *block) {
    const char *uuid = mc_ome_text(&set->ome, block->uuid), *name = mc_ome_text(&set->ome, block->file_name);
    const char *slash = strrchr(set->from->path, '/');
    if (set->names_one_file || (!*uuid && !*name) || (*uuid && strcmp(uuid, set->uuid) == 0)) return true;
    return strcmp(name, slash ? slash + 1 : set->from->path) == 0;
}

/* With no TiffData at all, the images take the directories in turn. */
static mc_status supply_blocks(dataset *set) {
    mc_ome *ome = &set->ome;
    MC_TRY(mc_buffer_reserve(&ome->blocks, ome->image_count * sizeof(mc_ome_block)));
    int64_t directory = 0, listed = mc_own_member(set->from).page_count;
    for (; ome->block_count < ome->image_count; ome->block_count++) {
        mc_ome_image *image = image_of(set, ome->block_count);
        image->first_block = ome->block_count;
        image->block_count = 1;
        *block_of(set, ome->block_count) =
            (mc_ome_block){.directory = directory, .count = plane_count(image)};
        directory += plane_count(image);
    }
    return directory == listed ? MC_OK : mc_pages_missing(directory, listed);
}

/* A count that runs past the image's last plane stops there. */
static mc_status settle_counts(dataset *set) {
    for (int64_t index = 0; index < set->ome.image_count; index++) {
        const mc_ome_image *image = image_of(set, index);
        for (int64_t n = 0; n < image->block_count; n++) {
            mc_ome_block *block = block_of(set, image->first_block + n);
            for (int axis = 0; axis < 3; axis++)
                if (block->first[axis] >= image->extent[axis])
                    return mc_fail(MC_ERR_FORMAT, "in its OME-XML, a TiffData's First%c is not below Size%c",
                                   "ZCT"[axis], "ZCT"[axis]);
            if (block->count < 0 && is_own(set, block))
                block->count = mc_own_member(set->from).directory_count;
            int64_t left = plane_count(image) - plane_number(image, block->first);
            if (block->count >= 0) block->count = MC_MIN(block->count, left);
        }
    }
    return MC_OK;
}

static int compare_numbers(const void *number, const void *page) {
    int64_t a = *(const int64_t *)number, b = ((const mc_tiff_page *)page)->number;
    return (a > b) - (a < b);
}

/* NULL for a thumbnail, and past the last. */
static const mc_tiff_page *find_page(const mc_tiff_stack *stack, int64_t member, int64_t directory) {
    const mc_tiff_member *file = mc_stack_member(stack, member);
    return bsearch(&directory, mc_stack_page(stack, file->first_page), file->page_count, sizeof(mc_tiff_page),
                   compare_numbers);
}

static int compare_keys(const void *first, const void *second) {
    const volume_key *a = first, *b = second;
    int64_t order = a->image != b->image ? a->image - b->image
                    : a->time != b->time ? a->time - b->time
                                         : a->channel - b->channel;
    return (order > 0) - (order < 0);
}

/* Lists a key for each plane in this file, which its directories bound, and then keeps one for each volume.
 */
static mc_status list_volumes(dataset *set) {
    mc_tiff_member file = mc_own_member(set->from);
    MC_TRY(mc_buffer_allocate_items(file.directory_count, sizeof(volume_key), &set->volumes));
    volume_key *keys = set->volumes.data;
    int64_t claimed = 0, count = 0;
    for (int64_t index = 0; index < set->ome.image_count; index++) {
        const mc_ome_image *image = image_of(set, index);
        for (int64_t n = 0; n < image->block_count; n++) {
            const mc_ome_block *block = block_of(set, image->first_block + n);
            if (block->count == 0 || !is_own(set, block)) continue;
            claimed += block->count;
            int64_t needed = MC_MAX(claimed, block->directory + block->count),
                    first = plane_number(image, block->first);
            if (needed > file.directory_count) return mc_pages_missing(needed, file.directory_count);
            for (int64_t i = 0; i < block->count; i++) {
                const mc_tiff_page *page =
                    find_page(set->from->stack, set->from->member, block->directory + i);
                if (page)
                    keys[count++] = (volume_key){index, coordinate(image, first + i, MC_OME_T),
                                                 coordinate(image, first + i, MC_OME_C), page->samples};
            }
        }
    }
    if (count == 0) return mc_fail(MC_ERR_FORMAT, "its OME-XML gives no plane to this file");
    /* Other pages are to be ignored, but these were appended to a description of the first. */
    if (count == 1 && file.page_count > 1 && set->ome.block_count == 1)
        return mc_pages_missing(1, file.page_count);
    qsort(keys, count, sizeof *keys, compare_keys);
    for (int64_t i = 0; i < count; i++)
        if (i == 0 || compare_keys(&keys[i], &keys[set->volume_count - 1]) != 0)
            keys[set->volume_count++] = keys[i];
    return MC_OK;
}

static mc_status find_member(const dataset *set, const mc_ome_block *block, int64_t *member) {
    *member = set->from->member;
    if (is_own(set, block)) return MC_OK;
    if (!*mc_ome_text(&set->ome, block->file_name))
        return mc_fail(MC_ERR_UNSUPPORTED,
                       "some of its slices are in a file that its OME-XML gives no name for");
    char path[PATH_MAX];
    MC_TRY(mc_locate_named(set->from, mc_ome_text(&set->ome, block->file_name), path));
    return mc_join_file(set->from, path, member);
}

/* Lists a block's planes of the volume whose first plane has the number `base`. */
static mc_status list_slices(dataset *set, const mc_ome_image *image, int64_t base,
                             const mc_ome_block *block) {
    int64_t stride = stride_of(image, MC_OME_Z), first = plane_number(image, block->first);
    int64_t z = first > base ? mc_ceil_div(first - base, stride) : 0, offset = base + z * stride - first;
    if (z >= image->extent[MC_OME_Z]) return MC_OK;
    /* A block with no count ends at the next one at the latest, so files of other volumes stay unopened. */
    bool has_next = block + 1 < block_of(set, image->first_block + image->block_count);
    int64_t next = has_next ? plane_number(image, block[1].first) - first : 0;
    if (block->count >= 0 ? offset >= block->count : next > 0 && offset >= next) return MC_OK;

    int64_t member;
    MC_TRY(find_member(set, block, &member));
    const mc_tiff_stack *stack = set->from->stack;
    int64_t listed = mc_stack_member(stack, member)->directory_count,
            count = block->count < 0 ? listed : block->count;
    for (; z < image->extent[MC_OME_Z] && offset < count; z++, offset += stride) {
        if (block->directory + offset >= listed)
            return mc_naming_file(mc_stack_path(stack, member),
                                  mc_pages_missing(block->directory + count, listed));
        if (set->slice_count >= stack->page_count)
            return mc_fail(MC_ERR_FORMAT, "its OME-XML gives a volume more slices than there are pages");
        MC_TRY(mc_buffer_reserve(&set->slices, (set->slice_count + 1) * sizeof(slice_source)));
        ((slice_source *)set->slices.data)[set->slice_count++] =
            (slice_source){z, block->directory + offset, member};
    }
    return MC_OK;
}

static int compare_slices(const void *first, const void *second) {
    int64_t a = ((const slice_source *)first)->z, b = ((const slice_source *)second)->z;
    return (a > b) - (a < b);
}

static mc_status take_slices(dataset *set, const mc_ome_image *image, int sample) {
    slice_source *slices = set->slices.data;
    mc_tiff_stack *stack = set->from->stack;
    if (set->slice_count) qsort(slices, set->slice_count, sizeof *slices, compare_slices);
    for (int64_t z = 0; z < MC_MAX(set->slice_count, image->extent[MC_OME_Z]); z++) {
        if (z < set->slice_count && slices[z].z < z)
            return mc_fail(MC_ERR_FORMAT, "its OME-XML gives two pages to slice %lld", (long long)z);
        const mc_tiff_page *page = z < set->slice_count && slices[z].z == z
                                       ? find_page(stack, slices[z].member, slices[z].directory)
                                       : NULL;
        if (!page)
            return mc_fail(MC_ERR_FORMAT, "its OME-XML gives no page to slice %lld of %lld", (long long)z + 1,
                           (long long)image->extent[MC_OME_Z]);
        if ((image->width && image->width != page->width) || (image->height && image->height != page->height))
            return mc_fail(MC_ERR_FORMAT,
                           "its OME-XML describes planes of %lld by %lld, but a page is %lld by %lld",
                           (long long)image->width, (long long)image->height, (long long)page->width,
                           (long long)page->height);
        if (sample >= page->samples || (image->samples && image->samples != page->samples))
            return mc_fail(MC_ERR_FORMAT, "a page has %d samples in a pixel, unlike its OME-XML",
                           page->samples);
        MC_TRY(mc_stack_add_plane(
            stack, (mc_tiff_plane){slices[z].member, page - mc_stack_page(stack, 0), 0, sample, NAN}));
    }
    return MC_OK;
}

static void take_steps(const mc_ome_image *image, mc_tiff_account *account) {
    memcpy(account->step, image->step, sizeof image->step);
    account->unit = image->unit;
}

/* `planes` are the volume's. */
static void take_positions(const dataset *set, const volume_key *key, mc_tiff_plane *planes,
                           mc_tiff_account *account) {
    const mc_ome_image *image = image_of(set, key->image);
    for (int64_t n = 0; n < image->place_count; n++) {
        const mc_ome_place *place = (const mc_ome_place *)set->ome.places.data + image->first_place + n;
        int64_t z = place->plane[MC_OME_Z];
        if (place->plane[MC_OME_C] != key->channel || place->plane[MC_OME_T] != key->time ||
            z >= image->extent[MC_OME_Z])
            continue;
        planes[z].z = place->position[2];
        for (int axis = 0; axis < 3 && z == 0; axis++)
            if (isfinite(place->position[axis])) account->origin[axis] = place->position[axis];
    }
}

static mc_status take_volume(dataset *set, mc_tiff_account *account) {
    const volume_key *key = set->volumes.data;
    for (int64_t i = 0; i < set->volume_count; i++)
        account->volumes += key[i].samples;
    int64_t sample = mc_wanted_volume(set->from, account->volumes);
    for (; sample >= key->samples; key++)
        sample -= key->samples;
    if (key->samples > 1) account->index_picks = MC_COLOUR_CHANNELS;

    const mc_ome_image *image = image_of(set, key->image);
    int64_t base = plane_number(image, (int64_t[]){[MC_OME_C] = key->channel, [MC_OME_T] = key->time});
    for (int64_t n = 0; n < image->block_count; n++)
        MC_TRY(list_slices(set, image, base, block_of(set, image->first_block + n)));
    for (int64_t n = 0; set->from->is_slice && image->extent[MC_OME_Z] == 1 && n < image->block_count; n++)
        if (!is_own(set, block_of(set, image->first_block + n)))
            return mc_fail(MC_ERR_FORMAT,
                           "by its OME-XML, the files are times or channels, not slices; name one file");
    int64_t before = set->from->stack->plane_count;
    MC_TRY(take_slices(set, image, (int)sample));
    take_steps(image, account);
    take_positions(set, key, mc_stack_plane(set->from->stack, before), account);
    return MC_OK;
}

static mc_status read_dataset(dataset *set, const char *text, mc_tiff_account *account) {
    const mc_tiff_reading *from = set->from;
    MC_TRY(parse(set, text));
    if (from->is_slice && set->names_one_file && plane_count(image_of(set, 0)) > 1) {
        mc_tiff_grid page = mc_plain_grid(from->stack, mc_own_member(from).first_page, 1);
        take_steps(image_of(set, 0), account);
        return mc_take_grid(from, &page, account);
    }
    if (set->ome.block_count == 0) MC_TRY(supply_blocks(set));
    MC_TRY(settle_counts(set));
    MC_TRY(list_volumes(set));
    return take_volume(set, account);
}

mc_status mc_read_ome_account(const mc_tiff_reading *from, const char *text, mc_tiff_account *account) {
    dataset set = {from};
    mc_status status = read_dataset(&set, text, account);
    mc_ome_free(&set.ome);
    mc_buffer_free(&set.volumes);
    mc_buffer_free(&set.slices);
    return status;
}
