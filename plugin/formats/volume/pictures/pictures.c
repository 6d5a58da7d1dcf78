/* PNG, BMP and JPEG: a folder of them is a volume, and one alone is an array. */
#include "formats/volume/common/slice_folder.h"
#include "formats/volume/pictures/file.h"
#include "formats/volume/pictures/series.h"

extern const mc_format mc_pictures_format, mc_tiff_format;

typedef struct {
    mc_picture_series series;
    mc_picture_file lone; /* open, if its picture has a codec */
} pictures;

static void release(void *state) {
    pictures *own = state;
    mc_buffer_free(&own->series.names);
    if (own->lone.picture.codec) mc_input_close(&own->lone.input);
    mc_record_free(own);
}

/* Pictures beside a series of TIFF files are taken for its previews. */
static bool claims(const char *path) {
    return mc_folder_has_series(path, mc_pictures_format.extensions) &&
           !mc_folder_has_series(path, mc_tiff_format.extensions) && errno != ENOMEM;
}

static mc_status describe_lone(const char *path, mc_description *file, mc_picture_file *lone) {
    mc_picture_file opened;
    MC_TRY(mc_picture_open(path, &opened));
    *lone = opened;
    const mc_picture *picture = &lone->picture;
    int channels = mc_shown_channels(picture);
    file->format = picture->codec->name;
    file->shape =
        (mc_shape){channels == 1 ? 2 : 3, {picture->height, picture->width, channels == 1 ? 0 : channels}};
    file->dtype = picture->sample_size == 2 ? MC_UINT16 : MC_UINT8;
    file->block = mc_shape_size(&file->shape);
    return MC_OK;
}

static mc_status read_lone(mc_picture_file *lone, uint8_t *pixels) {
    const mc_picture *picture = &lone->picture;
    MC_TRY(mc_picture_decode(lone, pixels));
    if (!picture->palette.count) return MC_OK;
    /* From the end, so that no colour overwrites a number that is still needed. */
    int channels = mc_shown_channels(picture);
    for (int64_t i = mc_picture_bytes(picture) - 1; i >= 0; i--)
        memcpy(pixels + i * channels, picture->palette.colours[pixels[i]], channels);
    return MC_OK;
}

static mc_status describe(const char *path, mc_description *file) {
    pictures *own = file->state = mc_record_allocate(sizeof *own);
    if (!own) return MC_ERR_MEMORY;
    *own = (pictures){0};
    if (file->bare_array) return describe_lone(path, file, &own->lone);
    if (!mc_is_folder(path)) {
        MC_TRY(describe_lone(path, file, &own->lone));
        return mc_fail(
            MC_ERR_UNSUPPORTED,
            "it is one %s picture, not a volume; name the folder of the slices, or read it with load_image",
            file->format);
    }
    mc_status status = mc_describe_pictures(file, &own->series);
    return status == MC_OK ? MC_OK : mc_fail(status, "stacking its pictures: %s", mc_last_error());
}

static mc_status read_samples(const mc_description *file, int64_t first, int64_t count, void *samples) {
    pictures *own = file->state;
    if (file->bare_array) return read_lone(&own->lone, samples);
    return mc_read_pictures(file, &own->series, first / file->block % own->series.count, count / file->block,
                            samples);
}

const mc_format mc_pictures_format = {
    {".png", ".bmp", ".jpg", ".jpeg"}, describe, .claims = claims, .read = read_samples, .release = release};
