#include "formats/mesh/notes.h"

#include <string.h>

static const char digits[] = "0123456789abcdef", start[] = "mooncube",
                  name_key[] = " NAME=", color_key[] = " COLOR=";

enum { DIGIT_COUNT = sizeof digits - 1 };

static char *print_byte(char *text, uint8_t byte) {
    *text++ = digits[byte >> 4];
    *text++ = digits[byte & 15];
    return text;
}

/* Some readers of PLY look for "end_header" anywhere. */
static bool needs_escape(const char *letter) {
    return *letter <= ' ' || *letter > '~' || strchr("%\\#", *letter) || strncmp(letter, "_header", 7) == 0;
}

char *mc_print_note(char *text, const char *name, const uint8_t color[4], int color_channels) {
    text = stpcpy(text, start);
    if (*name) text = stpcpy(text, name_key);
    for (const char *end = name + mc_kept_name_length(name, strlen(name)); name < end; name++) {
        *text++ = (char)(needs_escape(name) ? '%' : *name);
        if (needs_escape(name)) text = print_byte(text, *name);
    }
    if (color_channels) text = stpcpy(text, color_key);
    for (int channel = 0; channel < color_channels; channel++)
        text = print_byte(text, color[channel]);
    return text;
}

static bool take_text(const char **at, const char *end, const char *text) {
    size_t length = strlen(text);
    if ((size_t)(end - *at) < length || memcmp(*at, text, length) != 0) return false;
    *at += length;
    return true;
}

static bool take_byte(const char **at, const char *end, uint8_t *byte) {
    if (end - *at < 2) return false;
    const char *high = memchr(digits, (*at)[0], DIGIT_COUNT), *low = memchr(digits, (*at)[1], DIGIT_COUNT);
    if (!high || !low) return false;
    *byte = (uint8_t)(16 * (high - digits) + (low - digits));
    *at += 2;
    return true;
}

bool mc_read_note(const char *comment, size_t length, mc_file_part *part) {
    const char *at = comment, *end = comment + length;
    if (!take_text(&at, end, start)) return false;
    bool is_named = take_text(&at, end, name_key);
    if (is_named) memset(part->name, 0, sizeof part->name);
    for (size_t used = 0; is_named && at < end && *at != ' ' && used < sizeof part->name - 1; used++) {
        uint8_t byte = *at++;
        if (byte == '%') take_byte(&at, end, &byte);
        part->name[used] = (char)byte;
    }
    mc_rgba color = {.alpha = UINT8_MAX};
    if (!take_text(&at, end, color_key) || !take_byte(&at, end, &color.red) ||
        !take_byte(&at, end, &color.green) || !take_byte(&at, end, &color.blue))
        return is_named;
    take_byte(&at, end, &color.alpha);
    part->color = color;
    part->has_color = true;
    return true;
}

void mc_drop_noted_colors(const mc_file_part *part, mc_file_shape *shape) {
    const mc_rgba *colors = shape->colors.data;
    if (!part->has_color || !colors) return;
    for (int64_t vertex = 0; vertex < shape->vertex_count; vertex++)
        if (!mc_same_color(colors[vertex], part->color)) return;
    mc_buffer_free(&shape->colors);
}
