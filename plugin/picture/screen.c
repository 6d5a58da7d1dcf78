/* The standard output as a place for pictures. */
#include "array/array.h"
#include "core/features.h"
#include "core/module.h"
#include "picture/screen_table.h"

#include <stdlib.h>
#include <sys/ioctl.h>
#include <unistd.h>

static mc_status load(const mc_screen_table **table) {
    mc_status status = mc_module_load("libmooncube_screen.so", "mc_screen_module", (const void **)table);
    return status == MC_ERR_UNSUPPORTED ? mc_feature_missing(MC_FEATURE_SCREEN) : status;
}

/* tmux and screen drop pixels, but pass on the variables of the terminal around them. */
static bool is_multiplexer(const char *name) {
    return getenv("TMUX") || getenv("STY") || strncmp(name, "tmux", 4) == 0 ||
           strncmp(name, "screen", 6) == 0;
}

mc_status mc_screen_describe(mc_screen *screen) {
    *screen = (mc_screen){MC_SHOWS_TEXT, .columns = 80, .rows = 24, .cell_width = 8, .cell_height = 16};
    struct winsize size;
    if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) != 0) return MC_OK;
    bool has_size = size.ws_col && size.ws_row;
    if (has_size) screen->columns = size.ws_col, screen->rows = size.ws_row;
    const char *name = getenv("TERM"), *no_color = getenv("NO_COLOR");
    if (!name || strcmp(name, "dumb") == 0 || (no_color && *no_color)) return MC_OK;
    const mc_screen_table *table = NULL;
    mc_status status = load(&table);
    if (status != MC_OK) return status == MC_ERR_UNSUPPORTED ? MC_OK : status;
    bool has_pixels = has_size && size.ws_xpixel >= size.ws_col && size.ws_ypixel >= size.ws_row;
    screen->kind =
        has_pixels && !is_multiplexer(name) && table->shows_pixels() ? MC_SHOWS_PIXELS : MC_SHOWS_BLOCKS;
    if (screen->kind == MC_SHOWS_BLOCKS) return MC_OK;
    screen->cell_width = size.ws_xpixel / size.ws_col;
    screen->cell_height = size.ws_ypixel / size.ws_row;
    return MC_OK;
}

static mc_status keep_bytes(const char *text, size_t size, void *bytes) {
    return mc_from_bytes(text, size, &(mc_shape){1, {(int64_t)size}}, MC_UINT8, MC_CPU, bytes);
}

mc_status mc_screen_encode(const mc_screen *screen, const mc_array *picture, const mc_letter *letters,
                           int64_t count, mc_array *bytes) {
    const mc_screen_table *table = NULL;
    MC_TRY(load(&table));
    MC_TRY(mc_array_check(picture));
    const int64_t *extent = mc_array_shape(picture)->extent;
    mc_image image = {NULL, extent[0], extent[1], (int)extent[2], 8};
    mc_array holder = {0};
    MC_TRY(mc_array_packed(picture, MC_UINT8, MC_CPU, &holder, &image.pixels));
    mc_status status = table->encode(screen, &image, letters, count, keep_bytes, bytes);
    mc_array_release(&holder);
    return status;
}
