/* The model's XML is cut into runs of rows, which the threads print and compress apart. Each part is an
 * object with a group of colours to itself, since some slicers take a group for one filament. Several parts
 * are the components of one object, or a slicer could move them apart. */
#include "formats/mesh/3mf/3mf.h"

#include "core/scratch.h"
#include "core/threads.h"
#include "formats/mesh/3mf/names.h"
#include "io/archive.h"
#include "io/escapes.h"

#define XML_START "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
#define PACKAGE_SCHEMAS "http://schemas.openxmlformats.org/package/2006/"
#define MODEL_FILE "3D/3dmodel.model"

enum { RUN_ROWS = 1 << 14, LONGEST_ROW = 160, LONGEST_MARKUP = 1024 };

static const char content_types[] =
    XML_START "<Types xmlns=\"" PACKAGE_SCHEMAS "content-types\">"
              "<Default Extension=\"rels\" "
              "ContentType=\"application/vnd.openxmlformats-package.relationships+xml\"/>"
              "<Default Extension=\"model\" "
              "ContentType=\"application/vnd.ms-package.3dmanufacturing-3dmodel+xml\"/></Types>\n";
static const char relations[] =
    XML_START "<Relationships xmlns=\"" PACKAGE_SCHEMAS "relationships\"><Relationship Target=\"/" MODEL_FILE
              "\" Id=\"rel0\" Type=\"" MC_3MF_MODEL_RELATION "\"/></Relationships>\n";

const mc_mesh_writer mc_3mf_writer = {
    .name = "3MF",
    .most_vertices = INT32_MAX,
    .most_faces = INT32_MAX,
    .units = MC_MILLIMETRES,
    .needs_faces = true,
    .saves_as_scene = true,
};

typedef struct {
    const mc_scene_part *part;
    int64_t id;             /* its colours have the one before */
    const uint8_t **colors; /* the distinct ones */
    const uint8_t *own_color;
    int64_t color_count;
    int channels;
    uint32_t *color_of_vertex; /* NULL unless the vertices have their own */
} object;

typedef enum { HEAD, COLORS, VERTICES, TRIANGLES, TAIL } run_kind;

typedef struct {
    run_kind kind;
    const object *owner;
    int64_t first, end;
    bool is_last; /* of its kind in its object */
} run;

typedef struct {
    const mc_scene_output *scene;
    object *objects;
    run *runs;
    int64_t object_count, run_count;
} model;

#define PUT_NUMBER(text, before, number) mc_print_unsigned(MC_PUT(text, before), number)

static char *print_head(const model *from, char *text) {
    const char *title = from->scene->space.title;
    mc_mesh_file stated = {0};
    mc_read_title(&stated, title, strlen(title));
    const mc_3mf_unit *unit = mc_3mf_unit_for(stated.unit);
    text = stpcpy(MC_PUT(text, XML_START "<model unit=\""), (unit ? unit : &mc_3mf_units[0])->name);
    text = MC_PUT(text, "\" xml:lang=\"und\" xmlns=\"" MC_3MF_CORE "\" xmlns:m=\"" MC_3MF_MATERIALS "\">\n");
    text = mc_put_xml_text(MC_PUT(text, "<metadata name=\"Application\">"), title);
    return MC_PUT(text, "</metadata>\n<resources>\n");
}

static char *print_colors(const run *rows, char *text) {
    const object *owner = rows->owner;
    if (rows->first == 0) text = MC_PUT(PUT_NUMBER(text, "<m:colorgroup id=\"", owner->id - 1), "\">\n");
    for (int64_t n = rows->first; n < rows->end; n++) {
        text = MC_PUT(text, "<m:color color=\"#");
        for (int channel = 0; channel < owner->channels; channel++)
            text = mc_print_hex_byte(text, owner->colors[n][channel]);
        text = MC_PUT(text, "\"/>\n");
    }
    return rows->is_last ? MC_PUT(text, "</m:colorgroup>\n") : text;
}

/* Slicers pass over any type but "model", so an open mesh has it too. */
static char *print_object_start(const object *owner, char *text) {
    text = MC_PUT(PUT_NUMBER(text, "<object id=\"", owner->id), "\" type=\"model");
    if (*owner->part->name) text = mc_put_xml_text(MC_PUT(text, "\" name=\""), owner->part->name);
    if (owner->color_count) text = MC_PUT(PUT_NUMBER(text, "\" pid=\"", owner->id - 1), "\" pindex=\"0");
    return MC_PUT(text, "\">\n<mesh>\n<vertices>\n");
}

static char *print_vertices(const run *rows, char *text) {
    const mc_scene_part *part = rows->owner->part;
    if (rows->first == 0) text = print_object_start(rows->owner, text);
    for (int64_t vertex = rows->first; vertex < rows->end; vertex++) {
        mc_triple position = mc_file_position(part->mesh.vertices + 3 * vertex, part->outline.space.stored);
        text = mc_print_float(MC_PUT(text, "<vertex x=\""), position.x);
        text = mc_print_float(MC_PUT(text, "\" y=\""), position.y);
        text = MC_PUT(mc_print_float(MC_PUT(text, "\" z=\""), position.z), "\"/>\n");
    }
    return rows->is_last ? MC_PUT(text, "</vertices>\n<triangles>\n") : text;
}

/* 3MF forbids a triangle that repeats a vertex, which has no area to lose. */
static char *print_triangles(const run *rows, char *text) {
    const mc_host_mesh mesh = rows->owner->part->mesh;
    const uint32_t *colors = rows->owner->color_of_vertex;
    for (int64_t face = rows->first; face < rows->end; face++) {
        int64_t a = mc_corner(&mesh, face, 0), b = mc_corner(&mesh, face, 1), c = mc_corner(&mesh, face, 2);
        if (a == b || b == c || c == a) continue;
        text = PUT_NUMBER(PUT_NUMBER(PUT_NUMBER(text, "<triangle v1=\"", a), "\" v2=\"", b), "\" v3=\"", c);
        if (colors) {
            text = PUT_NUMBER(PUT_NUMBER(text, "\" pid=\"", rows->owner->id - 1), "\" p1=\"", colors[a]);
            text = PUT_NUMBER(PUT_NUMBER(text, "\" p2=\"", colors[b]), "\" p3=\"", colors[c]);
        }
        text = MC_PUT(text, "\"/>\n");
    }
    return rows->is_last ? MC_PUT(text, "</triangles>\n</mesh>\n</object>\n") : text;
}

static char *print_tail(const model *from, char *text) {
    int64_t count = from->object_count, built = count ? from->objects[count - 1].id : 0;
    if (count > 1) {
        text = MC_PUT(PUT_NUMBER(text, "<object id=\"", ++built), "\" type=\"model\">\n<components>\n");
        for (int64_t n = 0; n < count; n++)
            text = MC_PUT(PUT_NUMBER(text, "<component objectid=\"", from->objects[n].id), "\"/>\n");
        text = MC_PUT(text, "</components>\n</object>\n");
    }
    text = MC_PUT(text, "</resources>\n<build>\n");
    if (count > 0) text = MC_PUT(PUT_NUMBER(text, "<item objectid=\"", built), "\"/>\n");
    return MC_PUT(text, "</build>\n</model>\n");
}

static mc_status print_run(const void *context, int64_t index, mc_buffer *text, size_t *size) {
    const model *from = context;
    const run *rows = &from->runs[index];
    bool is_outer = rows->kind == HEAD || rows->kind == TAIL;
    size_t name_size = is_outer ? 0 : strlen(rows->owner->part->name) * MC_LONGEST_ESCAPE;
    MC_TRY(mc_buffer_reserve(text, LONGEST_MARKUP + name_size + (rows->end - rows->first) * LONGEST_ROW));
    char *start = text->data, *end;
    switch (rows->kind) {
    case HEAD: end = print_head(from, start); break;
    case COLORS: end = print_colors(rows, start); break;
    case VERTICES: end = print_vertices(rows, start); break;
    case TRIANGLES: end = print_triangles(rows, start); break;
    default: end = print_tail(from, start); break;
    }
    *size = end - start;
    return MC_OK;
}

static uint32_t packed_color(const uint8_t *color, int channels) {
    return color[0] | color[1] << 8 | color[2] << 16 | (channels == 4 ? (uint32_t)color[3] << 24 : 0);
}

/* Numbers the distinct colours through a hash table, whose slots hold those numbers from 1. */
static mc_status number_colors(mc_scratch *lasting, mc_scratch *passing, object *owner) {
    const mc_host_mesh *mesh = &owner->part->mesh;
    int bits = 1, channels = owner->channels = mesh->color_channels;
    while ((int64_t)1 << bits < 2 * mesh->vertex_count)
        bits++;
    uint32_t *slots;
    MC_TAKE_ZEROS(passing, (int64_t)1 << bits, slots);
    MC_TAKE(lasting, mesh->vertex_count, owner->color_of_vertex);
    MC_TRY(mc_scratch_take(lasting, mesh->vertex_count, sizeof(void *), false, (void *)&owner->colors));
    for (int64_t vertex = 0; vertex < mesh->vertex_count; vertex++) {
        const uint8_t *color = mesh->colors + channels * vertex;
        uint64_t key = packed_color(color, channels), slot = key * 0x9e3779b97f4a7c15U >> (64 - bits);
        while (slots[slot] && packed_color(owner->colors[slots[slot] - 1], channels) != key)
            slot = (slot + 1) & (((uint64_t)1 << bits) - 1);
        if (!slots[slot]) {
            owner->colors[owner->color_count] = color;
            slots[slot] = (uint32_t)++owner->color_count;
        }
        owner->color_of_vertex[vertex] = slots[slot] - 1;
    }
    return mc_check_interrupt();
}

static mc_status find_colors(mc_scratch *scratch, object *owner) {
    mc_scratch passing = {MC_CPU};
    if (owner->part->mesh.colors) return mc_scratch_end(&passing, number_colors(scratch, &passing, owner));
    owner->channels = owner->part->color_channels;
    owner->color_count = owner->channels > 0;
    owner->own_color = owner->part->color;
    owner->colors = &owner->own_color;
    return MC_OK;
}

static void add_runs(model *plan, run_kind kind, const object *owner, int64_t count) {
    for (int64_t first = 0; first < count; first += RUN_ROWS)
        plan->runs[plan->run_count++] =
            (run){kind, owner, first, MC_MIN(first + RUN_ROWS, count), first + RUN_ROWS >= count};
}

static mc_status plan_model(mc_scratch *scratch, model *plan) {
    const mc_scene_part *parts = plan->scene->parts, *end = parts + plan->scene->count;
    int64_t most_runs = 2;
    for (const mc_scene_part *part = parts; part < end; part++)
        most_runs += 3 + (2 * part->outline.vertex_count + part->outline.face_count) / RUN_ROWS;
    MC_TAKE(scratch, most_runs, plan->runs);
    MC_TAKE(scratch, end - parts, plan->objects);
    plan->runs[plan->run_count++] = (run){HEAD};
    for (const mc_scene_part *part = parts; part < end; part++) {
        if (part->outline.face_count == 0) continue;
        object *owner = &plan->objects[plan->object_count++];
        *owner = (object){part, 2 * plan->object_count};
        MC_TRY(find_colors(scratch, owner));
        add_runs(plan, COLORS, owner, owner->color_count);
        add_runs(plan, VERTICES, owner, part->outline.vertex_count);
        add_runs(plan, TRIANGLES, owner, part->outline.face_count);
    }
    plan->runs[plan->run_count++] = (run){TAIL, .end = plan->object_count};
    return MC_OK;
}

static mc_status write_package(const mc_packed_stream *xml, mc_output *output) {
    mc_new_member members[] = {
        {"[Content_Types]", ".xml", content_types, .head_size = sizeof content_types - 1},
        {MC_3MF_RELATIONS_FILE, "", relations, .head_size = sizeof relations - 1},
        {MODEL_FILE, "", .deflated = xml}};
    return mc_zip_write(members, sizeof members / sizeof *members, true, output);
}

mc_status mc_write_3mf_scene(const mc_scene_output *scene, mc_output *output) {
    mc_scratch scratch = {MC_CPU};
    model plan = {scene};
    mc_packed_stream xml = {0};
    mc_status status = plan_model(&scratch, &plan);
    mc_expect_passes(1, 0);
    if (status == MC_OK) status = mc_deflate_pieces(plan.run_count, print_run, &plan, &xml);
    if (status == MC_OK) status = write_package(&xml, output);
    mc_packed_stream_free(&xml);
    return mc_scratch_end(&scratch, status);
}
