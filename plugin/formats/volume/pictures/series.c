#include "formats/volume/pictures/series.h"

#include "core/threads.h"
#include "formats/volume/common/gather.h"
#include "formats/volume/common/grey.h"
#include "formats/volume/common/slice_folder.h"
#include "formats/volume/pictures/file.h"

static mc_status path_of_slice(const mc_description *file, const mc_picture_series *series, int64_t slice,
                               char path[PATH_MAX]) {
    return mc_path_in(file->data_path, ((const mc_slice_file *)series->names.data)[slice].name, path);
}

static int64_t slice_bytes(const mc_picture_series *series) {
    return series->width * series->height * series->sample_size;
}

static mc_status check_alike(const mc_picture_series *series, const mc_picture *picture) {
    if (picture->width == series->width && picture->height == series->height &&
        picture->sample_size == series->sample_size)
        return MC_OK;
    return mc_fail(MC_ERR_FORMAT,
                   "it is %lld by %lld of %d bits, but the first slice is %lld by %lld of %d bits",
                   (long long)picture->width, (long long)picture->height, 8 * picture->sample_size,
                   (long long)series->width, (long long)series->height, 8 * series->sample_size);
}

/* `channel` is one of the series'. A slice without alpha is opaque, and a grey one has each colour alike. */
static void take_channel(const mc_picture_series *series, const mc_picture *picture, const uint8_t *pixels,
                         int64_t count, int channel, uint8_t *out) {
    bool is_alpha = mc_is_alpha(channel, series->channels);
    if (is_alpha && !mc_is_alpha(picture->channels - 1, picture->channels)) {
        memset(out, UINT8_MAX, count * picture->sample_size);
    } else if (picture->palette.count) {
        for (int64_t i = 0; i < count; i++)
            out[i] = picture->palette.colours[pixels[i]][channel];
    } else {
        int64_t own = is_alpha ? picture->channels - 1 : picture->channels < 3 ? 0 : channel;
        mc_pack_row(out, pixels + own * picture->sample_size, count, picture->channels, picture->sample_size);
    }
}

static bool is_grey(const mc_picture_series *series, const mc_picture *picture, const uint8_t *pixels,
                    const uint8_t *first_channel) {
    enum { RUN = 2048 };
    uint16_t other[RUN];
    int64_t total = picture->width * picture->height, size = picture->sample_size;
    for (int64_t done = 0; done < total; done += RUN) {
        int64_t count = MC_MIN(RUN, total - done);
        for (int channel = 1; channel < series->channels; channel++) {
            take_channel(series, picture, pixels + done * size * picture->channels, count, channel,
                         (uint8_t *)other);
            if (!mc_adds_nothing(first_channel + done * size, other, count * size, channel, series->channels))
                return false;
        }
    }
    return true;
}

static bool is_grey_ramp(const mc_palette *palette) {
    for (int entry = 0; entry < palette->count; entry++)
        if (palette->colours[entry][0] != entry) return false;
    return mc_palette_is_grey(palette);
}

static mc_status decode_slice(const mc_picture_series *series, mc_picture_file *from, uint8_t *out,
                              bool *in_colour) {
    const mc_picture *picture = &from->picture;
    if (check_alike(series, picture) != MC_OK) return mc_picture_changed();
    bool is_as_stored = series->as_numbers || (series->channels == 1 && is_grey_ramp(&picture->palette));
    if (is_as_stored && picture->channels == 1) return mc_picture_decode(from, out);
    mc_buffer pixels = {0};
    MC_TRY(mc_buffer_allocate(MC_CPU, mc_picture_bytes(picture), &pixels));
    mc_status status = mc_picture_decode(from, pixels.data);
    if (status == MC_OK) {
        take_channel(series, picture, pixels.data, picture->width * picture->height, series->channel, out);
        *in_colour = series->as_grey && !is_grey(series, picture, pixels.data, out);
    }
    mc_buffer_free(&pixels);
    return status;
}

/* Sets `in_colour` if the slice is taken as grey and is not. */
static mc_status read_slice(const mc_description *file, const mc_picture_series *series, int64_t slice,
                            uint8_t *out, bool *in_colour) {
    char path[PATH_MAX];
    mc_picture_file from;
    MC_TRY(path_of_slice(file, series, slice, path));
    MC_TRY(mc_naming_file(path, mc_picture_open(path, &from)));
    mc_status status = decode_slice(series, &from, out, in_colour);
    mc_input_close(&from.input);
    return mc_naming_file(path, status);
}

typedef struct {
    const mc_description *file;
    const mc_picture_series *series;
    int64_t first;
    uint8_t *slices;
} decoding;

static mc_status read_slices(void *context, mc_tasks *tasks) {
    const decoding *of = context;
    for (int64_t task; mc_next_task(tasks, &task);) {
        bool in_colour = false;
        MC_TRY(read_slice(of->file, of->series, of->first + task, of->slices + task * slice_bytes(of->series),
                          &in_colour));
        if (in_colour) return mc_refuse_colour(of->first + task, of->series->channels);
    }
    return MC_OK;
}

mc_status mc_read_pictures(const mc_description *file, const mc_picture_series *series, int64_t first,
                           int64_t count, void *slices) {
    return mc_parallel(count, read_slices, &(decoding){file, series, first, slices});
}

/* What the headers have in common. A program that packs well gives each slice the least form that holds it.
 */
typedef struct {
    bool has_colour, has_alpha, has_palette, palettes_differ;
    mc_palette palette; /* the longest */
} survey;

static void note_form(const mc_picture *picture, survey *all) {
    const mc_palette *own = &picture->palette;
    all->has_colour |= mc_shown_channels(picture) >= 3;
    all->has_alpha |= mc_is_alpha(picture->channels - 1, picture->channels);
    all->has_palette |= own->count > 0;
    size_t shared = MC_MIN(own->count, all->palette.count) * sizeof own->colours[0];
    all->palettes_differ |= own->count == 0 || memcmp(own->colours, all->palette.colours, shared) != 0;
    if (own->count > all->palette.count) all->palette = *own;
}

static mc_status add_slice(mc_description *file, mc_picture_series *series, const char *path, survey *all) {
    mc_picture_file from;
    MC_TRY(mc_add_source(&file->sources, path));
    MC_TRY(mc_picture_open(path, &from));
    mc_input_close(&from.input);
    const mc_picture *picture = &from.picture;
    if (!file->format) {
        file->format = picture->codec->name;
        series->width = picture->width;
        series->height = picture->height;
        series->sample_size = picture->sample_size;
    }
    note_form(picture, all);
    file->chunks.lane_bytes =
        MC_MAX(file->chunks.lane_bytes, picture->decoder_bytes + mc_picture_bytes(picture));
    return check_alike(series, picture);
}

/* The ends of a scan are often blank, so the middle slice decides. */
static mc_status try_as_grey(const mc_description *file, mc_picture_series *series) {
    mc_buffer slice = {0};
    bool in_colour = false;
    series->as_grey = true;
    MC_TRY(mc_buffer_allocate(MC_CPU, slice_bytes(series), &slice));
    mc_status status = read_slice(file, series, series->count / 2, slice.data, &in_colour);
    mc_buffer_free(&slice);
    series->as_grey = !in_colour;
    return status;
}

mc_status mc_describe_pictures(mc_description *file, mc_picture_series *series) {
    MC_TRY(mc_list_slices(file->data_path, file->reader->extensions, NULL, &series->names, &series->count));
    survey all = {0};
    for (int64_t slice = 0; slice < series->count; slice++) {
        char path[PATH_MAX];
        MC_TRY(mc_check_interrupt());
        MC_TRY(path_of_slice(file, series, slice, path));
        MC_TRY(mc_naming_file(path, add_slice(file, series, path, &all)));
    }
    series->as_numbers = all.has_colour && !all.palettes_differ;
    series->channels = (all.has_colour && !series->as_numbers ? 3 : 1) + all.has_alpha;
    int64_t index = file->options->index;
    series->channel = index >= 0 && index < series->channels ? (int)index : 0;
    if (mc_may_be_grey(file, series->channels)) MC_TRY(try_as_grey(file, series));

    file->shape =
        (mc_shape){4, {series->width, series->height, series->count, series->as_grey ? 1 : series->channels}};
    file->order = mc_column_major(4);
    file->dtype = series->sample_size == 2 ? MC_UINT16 : MC_UINT8;
    file->block = series->width * series->height;
    file->index_picks =
        all.has_palette ? MC_COLOUR_CHANNELS ", since its slices share no palette" : MC_COLOUR_CHANNELS;
    return MC_OK;
}
