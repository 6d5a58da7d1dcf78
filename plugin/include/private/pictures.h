/* Part of mooncube_private.h: drawing. A picture is a (rows, columns, 3 or 4) uint8 array on the CPU. Places
 * in it are measured in pixels from its top left corner. */

/* Marks are the rows of a float32 array. A box has the corners (x, y) and (end x, end y). A stroke runs
 * between those points, with round ends. The more strokes that follow one make a single shape with it. */
enum { MC_MARK_BOX, MC_MARK_STROKE, MC_MARK_MORE_STROKE };
typedef struct {
    float kind, x, y, end_x, end_y, radius, color[3];
} mc_mark;
MC_API mc_status mc_paint_marks(mc_array *picture, const mc_array *marks);

typedef struct {
    int64_t left, top, width, height; /* the pixels that it may paint */
    double to_plane[2][3];            /* from (x, y, 1) to the column and the row, from 0 */
    bool nearest;                     /* colours are not blended between samples */
    double level, line_radius;        /* of the contour; a radius of 0 draws none */
    uint8_t line_color[3];
} mc_slice_placement;
/* `values` is (rows, columns), and `colors` (rows, columns, 4). */
MC_API mc_status mc_paint_slice(mc_array *picture, const mc_array *values, const mc_array *colors,
                                const mc_slice_placement *placement);

enum { MC_RENDER_BACKGROUND = 0x1f242e };

typedef struct {
    int64_t width, height;
    double axes[3][3]; /* to the right, up, and towards the eye */
    double origin[3];  /* along those: the picture's lower left corner, and the furthest vertex */
    double pixel_size, depth;
    uint8_t background[4];
    double opacity;
} mc_camera;
/* Fits the mesh into all but the margins, which are in pixels. The background and the opacity get their
 * defaults. */
MC_API mc_status mc_camera_aim(const mc_mesh *mesh, const mc_render_options *options, int64_t right_margin,
                               int64_t bottom_margin, mc_camera *camera);
/* Draws the mesh and then the marks, into a PNG file and a new picture. Each of the three may be NULL. */
MC_API mc_status mc_mesh_draw(const mc_mesh *mesh, const mc_camera *camera, const mc_array *marks,
                              const char *path, mc_array *picture);
MC_API mc_status mc_mesh_draw_start(const mc_mesh *mesh, const mc_camera *camera, const mc_array *marks,
                                    const char *path, mc_job **job);
MC_API mc_status mc_mesh_draw_finish(mc_job *job);

/* What the standard output can show: plain text, coloured blocks, or pixels. */
typedef enum { MC_SHOWS_TEXT, MC_SHOWS_BLOCKS, MC_SHOWS_PIXELS } mc_screen_kind;
typedef struct {
    mc_screen_kind kind;
    int columns, rows;
    int cell_width, cell_height; /* in pixels */
} mc_screen;
typedef struct {
    int column, row;                       /* from 0 */
    uint32_t character, color, background; /* a code point; 0xRRGGBB */
} mc_letter;
MC_API mc_status mc_screen_describe(mc_screen *screen);
/* The bytes that show a picture over all of a screen's cells. Letters replace cells, unless it shows pixels.
 */
MC_API mc_status mc_screen_encode(const mc_screen *screen, const mc_array *picture, const mc_letter *letters,
                                  int64_t count, mc_array *bytes);
