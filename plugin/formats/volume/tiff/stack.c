#include "formats/volume/tiff/stack.h"

#include "core/threads.h"
#include "formats/volume/common/grey.h"

void mc_stack_free(mc_tiff_stack *stack) {
    mc_buffer_free(&stack->members);
    mc_buffer_free(&stack->pages);
    mc_buffer_free(&stack->planes);
    mc_buffer_free(&stack->paths);
    mc_buffer_free(&stack->values);
}

static mc_status list_pages(mc_tiff_stack *stack, const char *path, mc_tiff *tiff) {
    mc_tiff_member member = {stack->path_bytes, stack->page_count, .size = mc_tiff_input(tiff)->file_size};
    for (bool found = true; found; stack->page_count += found) {
        MC_TRY(mc_buffer_reserve(&stack->pages, (stack->page_count + 1) * sizeof(mc_tiff_page)));
        MC_TRY(mc_tiff_next_page(tiff, mc_stack_page(stack, stack->page_count), &found));
    }
    member.page_count = stack->page_count - member.first_page;
    member.directory_count = mc_tiff_directory_count(tiff);
    if (member.page_count == 0) return mc_fail(MC_ERR_FORMAT, "it holds only thumbnails");

    size_t size = strlen(path) + 1;
    MC_TRY(mc_buffer_reserve(&stack->paths, stack->path_bytes + size));
    MC_TRY(mc_buffer_reserve(&stack->members, (stack->member_count + 1) * sizeof member));
    memcpy((char *)stack->paths.data + stack->path_bytes, path, size);
    stack->path_bytes += (int64_t)size;
    *mc_stack_member(stack, stack->member_count++) = member;
    return MC_OK;
}

mc_status mc_stack_open(mc_tiff_stack *stack, const char *path, mc_tiff **tiff) {
    MC_TRY(mc_tiff_open(path, tiff));
    mc_status status = list_pages(stack, path, *tiff);
    if (status != MC_OK) mc_tiff_close(*tiff);
    return status;
}

int64_t mc_stack_find(const mc_tiff_stack *stack, const char *path) {
    int64_t member = stack->member_count - 1;
    while (member >= 0 && strcmp(mc_stack_path(stack, member), path) != 0)
        member--;
    return member;
}

mc_status mc_stack_add_plane(mc_tiff_stack *stack, mc_tiff_plane plane) {
    const mc_tiff_page *page = mc_stack_page(stack, plane.page);
    const mc_tiff_page *first =
        stack->plane_count ? mc_stack_page(stack, mc_stack_plane(stack, 0)->page) : page;
    long long number = stack->plane_count + 1;
    if (page->width != first->width || page->height != first->height || page->dtype != first->dtype)
        return mc_fail(MC_ERR_FORMAT, "slice %lld is %lld by %lld %s, but the first is %lld by %lld %s",
                       number, (long long)page->width, (long long)page->height, mc_dtypes[page->dtype].name,
                       (long long)first->width, (long long)first->height, mc_dtypes[first->dtype].name);
    if (page->samples != first->samples)
        return mc_fail(MC_ERR_FORMAT, "slice %lld has %d samples in a pixel, but the first has %d", number,
                       page->samples, first->samples);
    if (page->orientation != first->orientation)
        return mc_fail(MC_ERR_FORMAT, "slice %lld has orientation %d, but the first has %d", number,
                       page->orientation, first->orientation);
    MC_TRY(mc_buffer_reserve(&stack->planes, number * sizeof plane));
    *mc_stack_plane(stack, stack->plane_count++) = plane;
    return MC_OK;
}

static mc_tiff_page page_of(const mc_tiff_stack *stack, const mc_tiff_plane *plane) {
    mc_tiff_page page = *mc_stack_page(stack, plane->page);
    page.position += plane->skipped * page.samples * mc_tiff_plane_bytes(&page);
    return page;
}

int64_t mc_stack_position(const mc_tiff_stack *stack) {
    mc_tiff_page first = page_of(stack, mc_stack_plane(stack, 0));
    if (first.position < 0 || first.samples > 1 || stack->values.data) return -1;
    for (int64_t index = 0; index < stack->plane_count; index++) {
        const mc_tiff_plane *plane = mc_stack_plane(stack, index);
        if (plane->member != 0 ||
            page_of(stack, plane).position != first.position + index * mc_tiff_plane_bytes(&first))
            return -1;
    }
    return first.position;
}

static mc_status compare_samples(mc_tiff *tiff, const mc_tiff_page *page, const void *first, bool *is_grey) {
    int64_t bytes = mc_tiff_plane_bytes(page);
    mc_buffer other = {0};
    mc_status status = mc_buffer_allocate(MC_CPU, bytes, &other);
    *is_grey = true;
    for (int sample = 1; status == MC_OK && *is_grey && sample < page->samples; sample++) {
        status = mc_tiff_decode(tiff, page, sample, other.data);
        *is_grey = status == MC_OK && mc_adds_nothing(first, other.data, bytes, sample, page->samples);
    }
    mc_buffer_free(&other);
    return status;
}

/* The ends of a scan are often blank. */
mc_status mc_stack_try_as_grey(mc_tiff_stack *stack) {
    const mc_tiff_plane *plane = mc_stack_plane(stack, stack->plane_count / 2);
    const char *path = mc_stack_path(stack, plane->member);
    mc_tiff_page page = page_of(stack, plane);
    mc_buffer first = {0};
    mc_tiff *tiff;
    MC_TRY(mc_tiff_open(path, &tiff));
    mc_status status = mc_buffer_allocate(MC_CPU, mc_tiff_plane_bytes(&page), &first);
    if (status == MC_OK) status = mc_tiff_decode(tiff, &page, 0, first.data);
    if (status == MC_OK) status = compare_samples(tiff, &page, first.data, &stack->as_grey);
    mc_buffer_free(&first);
    mc_tiff_close(tiff);
    return stack->member_count > 1 ? mc_naming_file(path, status) : status;
}

static mc_status decode_stored(const mc_tiff_stack *stack, mc_tiff *tiff, int64_t index, void *samples) {
    const mc_tiff_plane *plane = mc_stack_plane(stack, index);
    mc_tiff_page page = page_of(stack, plane);
    MC_TRY(mc_tiff_decode(tiff, &page, plane->sample, samples));
    bool is_grey = true;
    if (stack->as_grey) MC_TRY(compare_samples(tiff, &page, samples, &is_grey));
    return is_grey ? MC_OK : mc_refuse_colour(index, page.samples);
}

typedef struct {
    const mc_tiff_stack *stack;
    int64_t first;
    uint8_t *planes;
} decoding;

static mc_status decode_plane(const decoding *job, mc_tiff *tiff, int64_t task) {
    mc_tiff_page page = page_of(job->stack, mc_stack_plane(job->stack, job->first + task));
    const float *table = job->stack->values.data;
    int64_t count = page.width * page.height, bytes = mc_tiff_plane_bytes(&page);
    if (!table) return decode_stored(job->stack, tiff, job->first + task, job->planes + task * bytes);

    /* The stored samples wait at the end of the plane, where the values reach each only after its turn. */
    float *values = (float *)job->planes + task * count;
    uint8_t *stored = (uint8_t *)(values + count) - bytes;
    MC_TRY(decode_stored(job->stack, tiff, job->first + task, stored));
    for (int64_t i = 0; i < count; i++)
        values[i] = table[bytes == count ? stored[i] : stored[2 * i] | stored[2 * i + 1] << 8];
    return MC_OK;
}

static mc_status decode_planes(void *context, mc_tasks *tasks) {
    const decoding *job = context;
    mc_tiff *tiff = NULL;
    mc_status status = MC_OK;
    for (int64_t task, opened = -1; status == MC_OK && mc_next_task(tasks, &task);) {
        int64_t member = mc_stack_plane(job->stack, job->first + task)->member;
        const char *path = mc_stack_path(job->stack, member);
        if (member != opened) {
            if (tiff) mc_tiff_close(tiff);
            status = mc_tiff_open(path, &tiff);
            if (status != MC_OK) tiff = NULL;
            opened = member;
        }
        if (status == MC_OK) status = decode_plane(job, tiff, task);
        if (job->stack->member_count > 1) status = mc_naming_file(path, status);
    }
    if (tiff) mc_tiff_close(tiff);
    return status;
}

mc_status mc_stack_read(const mc_tiff_stack *stack, int64_t first, int64_t count, void *planes) {
    return mc_parallel(count, decode_planes, &(decoding){stack, first, planes});
}
