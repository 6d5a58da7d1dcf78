/* A mesh's name and one colour, for formats that have only comments to put them in:
 *
 *     mooncube NAME=left%20lung COLOR=ff8000
 *
 * The name is escaped as in a URL, so the note is one line of ASCII that no reader takes for anything else.
 */
#pragma once
#include "formats/mesh/reader.h"

enum { MC_NOTE_SIZE = sizeof "mooncube NAME= COLOR=rrggbbaa" + 3 * (size_t)MC_PART_NAME_SIZE };

/* `name` may be empty, and `color_channels` 0. Gives the next free byte. */
char *mc_print_note(char *text, const char *name, const uint8_t color[4], int color_channels);
/* Gives whether the comment is a note. */
bool mc_read_note(const char *comment, size_t length, mc_file_part *part);
/* For other readers, a noted colour is also written to each vertex. This drops those copies. */
void mc_drop_noted_colors(const mc_file_part *part, mc_file_shape *shape);
