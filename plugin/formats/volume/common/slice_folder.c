#include "formats/volume/common/slice_folder.h"

#include <dirent.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "io/paths.h"
#include "kernels/common/core/base.h"

enum { MOST_DIGITS = 18, MOST_NUMBERS = 8 };

mc_status mc_path_in(const char *folder, const char *name, char path[PATH_MAX]) {
    if (snprintf(path, PATH_MAX, "%s/%s", folder, name) < PATH_MAX) return MC_OK;
    return mc_fail(MC_ERR_IO, "the path is too long");
}

bool mc_is_folder(const char *path) {
    struct stat entry;
    return stat(path, &entry) == 0 && S_ISDIR(entry.st_mode);
}

mc_status mc_naming_file(const char *path, mc_status status) {
    const char *slash = strrchr(path, '/');
    return status == MC_OK ? MC_OK : mc_fail(status, "\"%s\": %s", slash ? slash + 1 : path, mc_last_error());
}

static const char *next_name(DIR *folder, const char *const *extensions) {
    for (const struct dirent *entry; (entry = readdir(folder));) {
        if (entry->d_name[0] == '.' || entry->d_type == DT_DIR) continue;
        for (const char *const *extension = extensions; *extension; extension++)
            if (mc_has_extension(entry->d_name, *extension)) return entry->d_name;
    }
    return NULL;
}

bool mc_folder_has_slices(const char *folder, const char *const *extensions) {
    DIR *listing = opendir(folder);
    if (!listing) return false;
    bool found = next_name(listing, extensions);
    closedir(listing);
    return found;
}

static int64_t count_names(DIR *listing, const char *const *extensions) {
    int64_t count = 0;
    while (next_name(listing, extensions))
        count++;
    rewinddir(listing);
    return count;
}

static int64_t copy_names(DIR *listing, const char *const *extensions, int64_t most, mc_slice_file *files) {
    int64_t count = 0;
    for (const char *name; count < most && (name = next_name(listing, extensions)); count++) {
        snprintf(files[count].name, sizeof files[count].name, "%s", name);
        files[count].stem = (int)(strrchr(name, '.') - name);
    }
    return count;
}

static mc_status read_names(DIR *listing, const char *const *extensions, mc_buffer *buffer, int64_t *count) {
    int64_t most = count_names(listing, extensions);
    MC_TRY(mc_buffer_allocate_items(most, sizeof(mc_slice_file), buffer));
    *count = copy_names(listing, extensions, most, buffer->data);
    return *count > 0 ? MC_OK : mc_fail(MC_ERR_IO, "the folder holds no slices");
}

static bool is_digit(char letter) { return letter >= '0' && letter <= '9'; }

/* Takes the last number in the name, after passing over `skipped` others. */
static void find_number(mc_slice_file *file, int skipped) {
    file->start = file->stem;
    for (int passed = 0; passed <= skipped; passed++) {
        for (file->end = file->start; file->end > 0 && !is_digit(file->name[file->end - 1]);)
            file->end--;
        for (file->start = file->end; file->start > 0 && is_digit(file->name[file->start - 1]);)
            file->start--;
    }
    int digits = file->end - file->start;
    file->number = digits > 0 && digits <= MOST_DIGITS ? strtoll(file->name + file->start, NULL, 10) : -1;
    if (file->number < 0) file->start = file->end = file->stem;
}

static int lower_case(char letter) { return letter >= 'A' && letter <= 'Z' ? letter - 'A' + 'a' : letter; }

static int compare_text(const char *a, int a_length, const char *b, int b_length) {
    for (int i = 0; i < MC_MIN(a_length, b_length); i++)
        if (lower_case(a[i]) != lower_case(b[i])) return lower_case(a[i]) - lower_case(b[i]);
    return a_length - b_length;
}

static int compare_series(const mc_slice_file *a, const mc_slice_file *b) {
    int order = (a->number < 0) - (b->number < 0);
    if (!order) order = compare_text(a->name, a->start, b->name, b->start);
    return order ? order
                 : compare_text(a->name + a->end, a->stem - a->end, b->name + b->end, b->stem - b->end);
}

static int compare_files(const void *first, const void *second) {
    const mc_slice_file *a = first, *b = second;
    int order = compare_series(a, b);
    return order ? order : (a->number > b->number) - (a->number < b->number);
}

typedef struct {
    int64_t first, count;
} series;

/* Sorts by the chosen number, and gives the longest series and the next longest. */
static void find_series(mc_slice_file *files, int64_t count, int skipped, series longest[2]) {
    for (int64_t i = 0; i < count; i++)
        find_number(&files[i], skipped);
    qsort(files, count, sizeof *files, compare_files);
    longest[0] = longest[1] = (series){0, 0};
    for (series run = {0, 0}; run.first < count; run = (series){run.first + run.count, 0}) {
        while (run.first + run.count < count &&
               compare_series(&files[run.first], &files[run.first + run.count]) == 0)
            run.count++;
        if (run.count > longest[0].count) {
            longest[1] = longest[0];
            longest[0] = run;
        } else if (run.count > longest[1].count) {
            longest[1] = run;
        }
    }
}

/* The numbers may go up in any even step, as when every other slice was kept. */
static mc_status check_steps(const mc_slice_file *files, int64_t count) {
    int64_t step = INT64_MAX;
    for (int64_t i = 1; i < count; i++) {
        step = MC_MIN(step, files[i].number - files[i - 1].number);
        if (step == 0)
            return mc_fail(MC_ERR_FORMAT, "\"%s\" and \"%s\" have the same number", files[i - 1].name,
                           files[i].name);
    }
    for (int64_t i = 1; i < count; i++)
        if (files[i].number - files[i - 1].number != step)
            return mc_fail(
                MC_ERR_FORMAT,
                "slices are missing between \"%s\" and \"%s\"; the folder has %lld, from \"%s\" to \"%s\"",
                files[i - 1].name, files[i].name, (long long)count, files[0].name, files[count - 1].name);
    return MC_OK;
}

/* Gives the length of the longest series, and which number of the names makes it. */
static int64_t longest_series(mc_slice_file *files, int64_t count, int *best) {
    int64_t most = 0;
    *best = 0;
    for (int skipped = 0; skipped < MOST_NUMBERS && most < count; skipped++) {
        series longest[2];
        find_series(files, count, skipped, longest);
        if (longest[0].count > most) *best = skipped;
        most = MC_MAX(most, longest[0].count);
    }
    return most;
}

static mc_status keep_series(mc_slice_file *files, int64_t *count, int *chosen) {
    series longest[2];
    longest_series(files, *count, chosen);
    find_series(files, *count, *chosen, longest);
    /* A lone file beside a series is a stray, such as a preview. */
    if (longest[1].count > 1 || longest[1].count == longest[0].count)
        return mc_fail(
            MC_ERR_FORMAT,
            "the folder holds more than one series: %lld from \"%s\" and %lld from \"%s\"; give each a "
            "folder, or name one file",
            (long long)longest[0].count, files[longest[0].first].name, (long long)longest[1].count,
            files[longest[1].first].name);
    *count = longest[0].count;
    memmove(files, files + longest[0].first, *count * sizeof *files);
    return check_steps(files, *count);
}

mc_status mc_list_files(const char *folder, const char *const *extensions, mc_buffer *files, int64_t *count) {
    DIR *listing = opendir(folder);
    if (!listing) return mc_blame_memory(mc_fail(MC_ERR_IO, "%s", strerror(errno)));
    mc_status status = read_names(listing, extensions, files, count);
    closedir(listing);
    return status;
}

bool mc_folder_has_series(const char *folder, const char *const *extensions) {
    DIR *listing = opendir(folder);
    if (!listing) return false;
    int64_t most = count_names(listing, extensions);
    mc_slice_file *files = most > 1 ? mc_record_allocate(most * sizeof *files) : NULL;
    int skipped;
    bool found = files && longest_series(files, copy_names(listing, extensions, most, files), &skipped) > 1;
    closedir(listing);
    errno = most > 1 && !files ? ENOMEM : 0;
    mc_record_free(files);
    return found;
}

/* Moves the stacks behind the slices, and counts the slices. */
static mc_status set_stacks_aside(const char *folder, mc_stack_test *test, mc_slice_file *files,
                                  int64_t *count) {
    for (int64_t i = *count - 1; i >= 0; i--) {
        bool is_stack;
        MC_TRY(test(folder, files[i].name, &is_stack));
        if (!is_stack) continue;
        mc_slice_file stack = files[i];
        files[i] = files[--*count];
        files[*count] = stack;
    }
    return MC_OK;
}

mc_status mc_list_slices(const char *folder, const char *const *extensions, mc_stack_test *test,
                         mc_buffer *list, int64_t *count) {
    MC_TRY(mc_list_files(folder, extensions, list, count));
    mc_slice_file *files = list->data;
    int64_t all = *count;
    int skipped;
    if (test && longest_series(files, all, &skipped) < all)
        MC_TRY(set_stacks_aside(folder, test, files, count));
    int64_t first_stack = *count;
    if (first_stack < all && *count < 2)
        return mc_fail(MC_ERR_FORMAT,
                       "it holds stacks, such as \"%s\", and no series of slices; name one file",
                       files[first_stack].name);
    MC_TRY(keep_series(files, count, &skipped));
    for (int64_t i = first_stack; i < all; i++) {
        find_number(&files[i], skipped);
        if (compare_series(&files[0], &files[i]) == 0)
            return mc_fail(MC_ERR_FORMAT, "\"%s\" is a stack, but is numbered among the slices",
                           files[i].name);
    }
    return MC_OK;
}
