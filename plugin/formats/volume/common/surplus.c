#include "formats/volume/common/surplus.h"

#include "io/text.h"

enum { LINE_END_BYTES = 2, LONGEST_PADDING = 4096, SHORTEST_KEYWORD = 5 };

static bool is_harmless(const mc_description *file, int64_t declared, int64_t surplus) {
    if (surplus >= declared) return surplus <= LINE_END_BYTES && declared <= 1;
    if (surplus <= LINE_END_BYTES) return true;
    bool holds_a_plane = false;
    for (int axis = 0; axis < file->shape.ndim; axis++) {
        int64_t extent = file->shape.extent[axis];
        if (declared / mc_dtypes[file->dtype].size % extent != 0) continue;
        if (surplus % (declared / extent) == 0) return false;
        holds_a_plane |= surplus > declared / extent;
    }
    return !holds_a_plane || surplus < LONGEST_PADDING;
}

mc_status mc_check_surplus(const mc_description *file, int64_t declared, int64_t skipped, int64_t surplus) {
    if (file->ending == MC_ENDS_ANYHOW || surplus <= 0 || declared == 0) return MC_OK;
    /* A header that skips bytes may pick from a larger file, so only a wider type's exact fit counts. */
    bool fits_wider_type = surplus % declared == 0 &&
                           (surplus == declared || surplus / declared == 3 || surplus / declared == 7);
    bool in_series = skipped > 0 && skipped >= declared;
    if (skipped ? !fits_wider_type || in_series : is_harmless(file, declared, surplus)) return MC_OK;
    return mc_fail(
        MC_ERR_FORMAT,
        "the header's type or shape is wrong: it declares %lld bytes of %s, but the file holds %lld",
        (long long)declared, mc_dtype_name(file->dtype), (long long)declared + surplus);
}

static mc_status starts_section(mc_input *input, int64_t position, int64_t size, bool *found) {
    char text[128] = "";
    MC_TRY(mc_input_read(input, position, text, MC_MIN(size, (int64_t)sizeof text - 1)));
    const char *word = mc_skip_space(text);
    size_t length = strspn(word, "ABCDEFGHIJKLMNOPQRSTUVWXYZ_abcdefghijklmnopqrstuvwxyz6");
    *found = *word == '#' || (length >= SHORTEST_KEYWORD && mc_is_space(word[length]));
    return MC_OK;
}

mc_status mc_check_ending(const mc_description *file, mc_input *input, int64_t held) {
    int64_t end;
    MC_TRY(mc_claimed_length(file, &end));
    bool section = false;
    if (file->ending == MC_ENDS_WITH_SECTIONS && held - end > LINE_END_BYTES)
        MC_TRY(starts_section(input, end, held - end, &section));
    return section ? MC_OK : mc_check_surplus(file, end - file->data_position, file->skipped, held - end);
}
