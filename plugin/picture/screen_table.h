/* What libmooncube_screen.so provides. */
#pragma once
#include "picture/png.h"

typedef struct {
    const char *version;
    /* Whether the terminal that the environment names can show pixels. */
    bool (*shows_pixels)(void);
    /* Gives the status of `take`, which it calls once. */
    mc_status (*encode)(const mc_screen *screen, const mc_image *image, const mc_letter *letters,
                        int64_t count, mc_status (*take)(const char *bytes, size_t size, void *context),
                        void *context);
} mc_screen_table;
