/* Pictures as a terminal's characters or pixels, through chafa. It is a module, as chafa brings GLib. */
#include "picture/screen_table.h"

#include <chafa.h>
#include <unistd.h>

static ChafaTermInfo *find_terminal(void) {
    ChafaTermDb *known = chafa_term_db_get_default();
    return chafa_term_db_detect(known, environ);
}

static ChafaPixelMode pixel_mode(const ChafaTermInfo *terminal) {
    if (chafa_term_info_have_seq(terminal, CHAFA_TERM_SEQ_BEGIN_ITERM2_IMAGE)) return CHAFA_PIXEL_MODE_ITERM2;
    if (chafa_term_info_have_seq(terminal, CHAFA_TERM_SEQ_BEGIN_KITTY_IMMEDIATE_IMAGE_V1))
        return CHAFA_PIXEL_MODE_KITTY;
    if (chafa_term_info_have_seq(terminal, CHAFA_TERM_SEQ_BEGIN_SIXELS)) return CHAFA_PIXEL_MODE_SIXELS;
    return CHAFA_PIXEL_MODE_SYMBOLS;
}

static bool shows_pixels(void) {
    ChafaTermInfo *terminal = find_terminal();
    bool shows = pixel_mode(terminal) != CHAFA_PIXEL_MODE_SYMBOLS;
    chafa_term_info_unref(terminal);
    return shows;
}

static ChafaCanvas *new_canvas(const mc_screen *screen, const ChafaTermInfo *terminal) {
    ChafaCanvasConfig *config = chafa_canvas_config_new();
    bool has_all_colors = screen->kind == MC_SHOWS_PIXELS || /* sixels bring their own palette */
                          chafa_term_info_have_seq(terminal, CHAFA_TERM_SEQ_SET_COLOR_FGBG_DIRECT);
    chafa_canvas_config_set_geometry(config, screen->columns, screen->rows);
    chafa_canvas_config_set_canvas_mode(config, has_all_colors ? CHAFA_CANVAS_MODE_TRUECOLOR
                                                               : CHAFA_CANVAS_MODE_INDEXED_240);
    if (screen->kind == MC_SHOWS_PIXELS) {
        chafa_canvas_config_set_pixel_mode(config, pixel_mode(terminal));
        chafa_canvas_config_set_cell_geometry(config, screen->cell_width, screen->cell_height);
    }
    ChafaSymbolMap *symbols = chafa_symbol_map_new();
    chafa_symbol_map_add_by_tags(symbols, CHAFA_SYMBOL_TAG_SPACE);
    chafa_symbol_map_add_by_range(symbols, 0x2580, 0x2590); /* the blocks that every font has */
    chafa_symbol_map_add_by_range(symbols, 0x2596, 0x259f);
    chafa_canvas_config_set_symbol_map(config, symbols);
    chafa_symbol_map_unref(symbols);
    ChafaCanvas *canvas = chafa_canvas_new(config);
    chafa_canvas_config_unref(config);
    return canvas;
}

static mc_status encode(const mc_screen *screen, const mc_image *image, const mc_letter *letters,
                        int64_t count, mc_status (*take)(const char *bytes, size_t size, void *context),
                        void *context) {
    ChafaTermInfo *terminal = find_terminal(),
                  *usual = chafa_term_db_get_fallback_info(chafa_term_db_get_default());
    ChafaCanvas *canvas = new_canvas(screen, terminal);
    chafa_term_info_supplement(terminal, usual);
    chafa_canvas_draw_all_pixels(
        canvas, image->channels == 4 ? CHAFA_PIXEL_RGBA8_UNASSOCIATED : CHAFA_PIXEL_RGB8, image->pixels,
        (int)image->width, (int)image->height, (int)image->width * image->channels);
    for (const mc_letter *letter = letters; letter < letters + count; letter++) {
        chafa_canvas_set_char_at(canvas, letter->column, letter->row, letter->character);
        chafa_canvas_set_colors_at(canvas, letter->column, letter->row, (int)letter->color,
                                   (int)letter->background);
    }
    GString *text = chafa_canvas_print(canvas, terminal);
    mc_status status = take(text->str, text->len, context);
    g_string_free(text, TRUE);
    chafa_canvas_unref(canvas);
    chafa_term_info_unref(usual);
    chafa_term_info_unref(terminal);
    return status;
}

MC_API const mc_screen_table mc_screen_module = {MC_VERSION, shows_pixels, encode};
