/* The planes of one volume, wherever among the pages of TIFF files they lie. */
#pragma once
#include "core/memory.h"
#include "formats/volume/common/slice_folder.h"
#include "formats/volume/tiff/file.h"

typedef struct {
    int64_t path_start; /* in the stack's `paths` */
    int64_t first_page, page_count;
    int64_t directory_count, size;
} mc_tiff_member;

typedef struct {
    int64_t member, page;
    int64_t skipped; /* how many pages' samples further on it lies, if it has no directory of its own */
    int sample;
    double z; /* its position in the volume's unit, or NaN */
} mc_tiff_plane;

/* Zeroed, it is empty. Adding to a list moves it. */
typedef struct {
    mc_buffer members, pages, planes, paths;
    int64_t member_count, page_count, plane_count, path_bytes;
    mc_buffer values; /* if not empty, a float for each bit pattern of a stored sample */
    bool as_grey;     /* a pixel's other samples must add nothing to its first */
} mc_tiff_stack;

static inline mc_tiff_member *mc_stack_member(const mc_tiff_stack *stack, int64_t index) {
    return (mc_tiff_member *)stack->members.data + index;
}

static inline mc_tiff_page *mc_stack_page(const mc_tiff_stack *stack, int64_t index) {
    return (mc_tiff_page *)stack->pages.data + index;
}

static inline mc_tiff_plane *mc_stack_plane(const mc_tiff_stack *stack, int64_t index) {
    return (mc_tiff_plane *)stack->planes.data + index;
}

static inline const char *mc_stack_path(const mc_tiff_stack *stack, int64_t member) {
    return (const char *)stack->paths.data + mc_stack_member(stack, member)->path_start;
}

void mc_stack_free(mc_tiff_stack *stack);

/* Lists the pages of a file, which becomes the last member. On MC_OK, end with mc_tiff_close. */
mc_status mc_stack_open(mc_tiff_stack *stack, const char *path, mc_tiff **tiff);
/* -1 if no member has this path. */
int64_t mc_stack_find(const mc_tiff_stack *stack, const char *path);

/* Refuses a plane that differs from the first in size, type or orientation. */
mc_status mc_stack_add_plane(mc_tiff_stack *stack, mc_tiff_plane plane);

/* Where the planes start in the first member, if they lie there in one piece as they are; else -1. */
int64_t mc_stack_position(const mc_tiff_stack *stack);

mc_status mc_stack_read(const mc_tiff_stack *stack, int64_t first, int64_t count, void *planes);
/* Sets `as_grey` if the middle plane's other samples add nothing to its first. */
mc_status mc_stack_try_as_grey(mc_tiff_stack *stack);
