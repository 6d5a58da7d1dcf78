/* Divides an OBJ file into parts: its objects, or else its groups. The file numbers all their vertices
 * together. Where each has a range of those to itself, the vertices keep their order. Groups that share
 * vertices stay one part of a mesh, and in a scene each takes a copy of what it uses. */
#include <stdlib.h>

#include "core/threads.h"
#include "formats/mesh/notes.h"
#include "formats/mesh/obj/contents.h"
#include "formats/mesh/obj/obj.h"
#include "formats/mesh/read/normals.h"

/* The faces from one object's or group's statement to the next. */
typedef struct {
    mc_span name, note;
    int64_t face, face_end, corner, corner_end;
    int64_t vertex;      /* where its own range starts, or SHARED if earlier runs reach past that */
    int64_t least, most; /* the least corner from here on, and its own greatest */
    int64_t place;       /* among the runs, of the first that has its name */
} face_run;

enum { SHARED = -1 };

typedef struct {
    mc_scratch *scratch;
    const mc_mesh_source *source;
    mc_mesh_file *file;
    mc_obj_contents obj;
    float full_channel;
    mc_obj_mark_kind divider;
    face_run *runs;
    int64_t run_count;
} obj_reading;

/* The file's vertices that a part has: those listed or, without a list, a range. */
typedef struct {
    const int32_t *list, *new_numbers;
    int64_t first, count;
} vertex_choice;

static int64_t chosen(vertex_choice choice, int64_t n) {
    return choice.list ? choice.list[n] : choice.first + n;
}

static mc_obj_mark_kind choose_divider(const mc_obj_contents *obj) {
    int64_t counts[MC_OBJ_NOTE + 1] = {0};
    for (int64_t n = 0; n < obj->mark_count; n++)
        counts[obj->marks[n].kind]++;
    return counts[MC_OBJ_OBJECT] > 1 || (counts[MC_OBJ_OBJECT] == 1 && counts[MC_OBJ_GROUP] <= 1)
               ? MC_OBJ_OBJECT
               : MC_OBJ_GROUP;
}

/* An object with no faces is kept, since it may be points. */
static mc_status find_runs(obj_reading *reading) {
    const mc_obj_contents *obj = &reading->obj;
    reading->divider = choose_divider(obj);
    MC_TAKE_ZEROS(reading->scratch, obj->mark_count + 1, reading->runs);
    face_run *run = reading->runs;
    for (const mc_obj_mark *mark = obj->marks; mark < obj->marks + obj->mark_count; mark++) {
        if (mark->kind == MC_OBJ_NOTE) run->note = mark->text;
        if (mark->kind != reading->divider) continue;
        run->face_end = mark->face;
        run->corner_end = mark->corner;
        if (run->face < mark->face || (reading->divider == MC_OBJ_OBJECT && run->name.start)) run++;
        *run = (face_run){mark->text, .face = mark->face, .corner = mark->corner, .vertex = mark->vertex};
    }
    run->face_end = obj->all.face_count;
    run->corner_end = obj->all.corner_count;
    bool is_idle = run > reading->runs && run->face == run->face_end && reading->divider == MC_OBJ_GROUP;
    reading->run_count = run - reading->runs + !is_idle;
    reading->runs[0].vertex = 0;
    return MC_OK;
}

/* Gives whether every run has a range to itself. */
static bool find_ranges(obj_reading *reading) {
    if (reading->run_count == 1) return true;
    const int32_t *corners = reading->obj.all.corners.data;
    int64_t least = reading->obj.all.vertex_count, most = -1;
    for (int64_t n = reading->run_count - 1; n >= 0; n--) {
        face_run *run = &reading->runs[n];
        run->most = -1;
        for (int64_t corner = run->corner; corner < run->corner_end; corner++) {
            least = MC_MIN(least, corners[corner]);
            run->most = MC_MAX(run->most, corners[corner]);
        }
        run->least = least;
    }
    bool all_apart = true;
    for (face_run *run = reading->runs; run < reading->runs + reading->run_count; run++) {
        run->vertex = most < run->least ? MC_MIN(MC_MAX(run->vertex, most + 1), run->least) : SHARED;
        all_apart &= run->vertex != SHARED;
        most = MC_MAX(most, run->most);
    }
    return all_apart;
}

static mc_status copy_geometry(const obj_reading *reading, const face_run *runs, int64_t run_count,
                               vertex_choice choice, mc_file_shape *shape) {
    const mc_file_shape *all = &reading->obj.all;
    int64_t face = 0, corner = 0;
    for (const face_run *run = runs; run < runs + run_count; run++) {
        face += run->face_end - run->face;
        corner += run->corner_end - run->corner;
    }
    MC_TRY(mc_allocate_shape(reading->source, choice.count, face, corner, shape));
    if (all->face_colors.data) MC_TRY(mc_buffer_allocate_items(face, sizeof(mc_rgba), &shape->face_colors));
    shape->has_alpha = all->has_alpha;
    for (int64_t n = 0; n < choice.count; n++)
        ((mc_triple *)shape->vertices.data)[n] = ((const mc_triple *)all->vertices.data)[chosen(choice, n)];
    int32_t *corners = shape->corners.data, *face_sizes = shape->face_sizes.data;
    const int32_t *all_sizes = all->face_sizes.data;
    mc_rgba *face_colors = shape->face_colors.data;
    for (const face_run *run = runs; run < runs + run_count; run++) {
        for (face = run->face; face < run->face_end; face++) {
            if (face_sizes) *face_sizes++ = all_sizes ? all_sizes[face] : 3;
            if (all->face_colors.data) *face_colors++ = ((const mc_rgba *)all->face_colors.data)[face];
        }
        for (corner = run->corner; corner < run->corner_end; corner++) {
            int32_t vertex = ((const int32_t *)all->corners.data)[corner];
            *corners++ = choice.list ? choice.new_numbers[vertex] : (int32_t)(vertex - choice.first);
        }
    }
    return MC_OK;
}

/* Where normals and vertices are numbered in step, a vertex that no face uses has its normal too. */
static mc_status add_normals(const obj_reading *reading, const face_run *runs, int64_t run_count,
                             vertex_choice choice, mc_file_shape *shape) {
    const mc_obj_contents *obj = &reading->obj;
    if (!obj->normals || (shape->face_count == 0 && obj->normal_count != obj->all.vertex_count)) return MC_OK;
    int32_t *rows = obj->corner_normals + runs->corner;
    if (choice.list) {
        MC_TAKE(reading->scratch, shape->corner_count, rows);
        int32_t *next = rows;
        for (const face_run *run = runs; run < runs + run_count; run++)
            next = mempcpy(next, obj->corner_normals + run->corner,
                           (run->corner_end - run->corner) * sizeof *rows);
    }
    const int32_t *corners = shape->corners.data;
    int64_t first = shape->face_count ? rows[0] - corners[0] : choice.first;
    bool in_step = first >= 0 && first + choice.count <= obj->normal_count;
    for (int64_t corner = 0; corner < shape->corner_count; corner++) {
        if (rows[corner] == MC_OBJ_NO_NORMAL) return MC_OK;
        in_step &= rows[corner] - corners[corner] == first;
    }
    if (!in_step)
        return mc_mix_normals((mc_normal_uses){obj->normals, rows, corners, shape->corner_count},
                              choice.count, &shape->normals);
    MC_TRY(mc_buffer_allocate_items(choice.count, sizeof(mc_triple), &shape->normals));
    memcpy(shape->normals.data, obj->normals + 3 * first, choice.count * sizeof(mc_triple));
    return MC_OK;
}

static mc_status add_colors(const obj_reading *reading, vertex_choice choice, mc_file_shape *shape) {
    const mc_raw_color *colors = reading->obj.colors;
    bool has_any = false;
    for (int64_t n = 0; colors && n < choice.count; n++) {
        has_any |= !isnan(colors[chosen(choice, n)].channels[0]);
        shape->has_alpha |= !isnan(colors[chosen(choice, n)].channels[3]);
    }
    if (!has_any) return MC_OK;
    MC_TRY(mc_buffer_allocate_items(choice.count, sizeof(mc_rgba), &shape->colors));
    for (int64_t n = 0; n < choice.count; n++)
        ((mc_rgba *)shape->colors.data)[n] =
            mc_scale_color(colors[chosen(choice, n)], reading->full_channel, MC_PLAIN_COLOR);
    return MC_OK;
}

static mc_status add_part(obj_reading *reading, const face_run *runs, int64_t run_count,
                          vertex_choice choice) {
    MC_TRY(mc_check_interrupt());
    mc_file_shape *shape, *all = &reading->obj.all;
    mc_file_part *part;
    MC_TRY(mc_add_shape_and_part(reading->file, &shape, &part));
    if (run_count == reading->run_count && !choice.list) {
        *shape = *all;
        *all = (mc_file_shape){all->vertex_count};
    } else {
        MC_TRY(copy_geometry(reading, runs, run_count, choice, shape));
    }
    MC_TRY(add_normals(reading, runs, run_count, choice, shape));
    MC_TRY(add_colors(reading, choice, shape));
    if (run_count > 1 && !choice.list) return MC_OK;
    if (runs->name.start) mc_name_part(part, runs->name.start, mc_span_length(runs->name));
    if (runs->note.start) mc_read_note(runs->note.start, mc_span_length(runs->note), part);
    mc_drop_noted_colors(part, shape);
    return MC_OK;
}

static mc_status add_ranges(obj_reading *reading) {
    const face_run *last = reading->runs + reading->run_count;
    for (const face_run *run = reading->runs, *end; run < last; run = end) {
        for (end = run + 1; end < last && end->vertex == SHARED;)
            end++;
        int64_t vertex_end = end < last ? end->vertex : reading->obj.all.vertex_count;
        MC_TRY(add_part(reading, run, end - run,
                        (vertex_choice){.first = run->vertex, vertex_end - run->vertex}));
    }
    return MC_OK;
}

static int compare_numbers(int64_t a, int64_t b) { return (a > b) - (a < b); }

static int by_place(const void *a, const void *b) {
    const face_run *one = a, *other = b;
    return one->place != other->place ? compare_numbers(one->place, other->place)
                                      : compare_numbers(one->face, other->face);
}

static int by_name(const void *a, const void *b) {
    int order = mc_compare_spans(((const face_run *)a)->name, ((const face_run *)b)->name);
    return order ? order : by_place(a, b);
}

/* A group may be taken up again. Brings its runs together, and gives whether there was any such. */
static bool unite_groups(obj_reading *reading) {
    face_run *runs = reading->runs;
    for (int64_t n = 0; n < reading->run_count; n++)
        runs[n].place = n;
    if (reading->divider != MC_OBJ_GROUP) return false;
    qsort(runs, reading->run_count, sizeof *runs, by_name);
    bool any = false;
    for (int64_t n = 1; n < reading->run_count; n++)
        if (mc_compare_spans(runs[n].name, runs[n - 1].name) == 0) {
            runs[n].place = runs[n - 1].place;
            any = true;
        }
    qsort(runs, reading->run_count, sizeof *runs, by_place);
    return any;
}

static mc_status add_copies(obj_reading *reading) {
    const int32_t *corners = reading->obj.all.corners.data;
    int32_t *list, *new_numbers;
    MC_TAKE(reading->scratch, reading->obj.all.vertex_count, list);
    MC_TAKE_ZEROS(reading->scratch, reading->obj.all.vertex_count, new_numbers);
    const face_run *last = reading->runs + reading->run_count;
    for (const face_run *run = reading->runs, *end; run < last; run = end) {
        int32_t count = 0;
        for (end = run; end < last && end->place == run->place; end++)
            for (int64_t corner = end->corner; corner < end->corner_end; corner++) {
                int32_t vertex = corners[corner];
                if (new_numbers[vertex] < count && list[new_numbers[vertex]] == vertex) continue;
                list[count] = vertex;
                new_numbers[vertex] = count++;
            }
        MC_TRY(add_part(reading, run, end - run, (vertex_choice){list, new_numbers, 0, count}));
    }
    return MC_OK;
}

static mc_status read_obj(obj_reading *reading) {
    const mc_mesh_source *source = reading->source;
    mc_obj_contents *obj = &reading->obj;
    mc_span text = {source->bytes, source->bytes + source->size};
    MC_TRY(mc_unmark_text(reading->scratch, &text));
    MC_TRY(mc_check_text(text, text.start));
    for (const char *at = mc_skip_white(text.start); *at == '#'; at = mc_skip_white(mc_line_end(at)))
        mc_read_title(reading->file, at + 1, mc_line_end(at) - at - 1);
    MC_TRY(mc_parse_obj(reading->scratch, source, text, obj));
    MC_TRY(mc_color_obj_faces(reading->scratch, source, obj, reading->file));
    if (obj->colors) reading->full_channel = mc_full_channel(obj->colors, obj->all.vertex_count, true);
    MC_TRY(find_runs(reading));
    bool all_apart = find_ranges(reading);
    return source->as_scene && (unite_groups(reading) || !all_apart) ? add_copies(reading)
                                                                     : add_ranges(reading);
}

mc_status mc_read_obj(const mc_mesh_source *source, mc_mesh_file *file) {
    mc_scratch scratch = {MC_CPU};
    obj_reading reading = {&scratch, source, file};
    mc_status status = read_obj(&reading);
    mc_file_shape_free(&reading.obj.all);
    return mc_scratch_end(&scratch, status);
}
