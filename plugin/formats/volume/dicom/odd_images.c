/* Scanners put a plan, a dose report or a key image in among a series' slices. */
#include "formats/volume/dicom/stack.h"

/* More than these are a second stack, which must not be dropped. */
enum { MOST_ODD_IMAGES = 16, MOST_ALIKE = 2 };

static bool is_readable(const mc_dicom_file *file) { return file->is_chosen && !*file->header.fault.text; }

static bool have_same_form(const mc_dicom_file *a, const mc_dicom_file *b) {
    const mc_dicom_header *first = &a->header, *second = &b->header;
    return first->pixels.rows == second->pixels.rows && first->pixels.columns == second->pixels.columns &&
           first->is_capture == second->is_capture && mc_dicom_are_spaced_alike(a->frames, b->frames) &&
           (!first->is_placed || !second->is_placed || mc_dicom_face_alike(a->frames, b->frames));
}

/* A file of the form that most frames have, if any has (Boyer and Moore's vote, 1981). */
static const mc_dicom_file *find_usual(const mc_dicom_scan *scan) {
    const mc_dicom_file *files = scan->files.data, *leader = NULL;
    int64_t lead = 0;
    for (const mc_dicom_file *file = files; file < files + scan->file_count; file++) {
        if (!is_readable(file)) continue;
        int64_t frames = file->header.pixels.frame_count;
        bool agrees = leader && have_same_form(leader, file);
        lead += agrees ? frames : -frames;
        if (lead < 0 || (agrees && !leader->header.is_placed)) leader = file;
        if (lead < 0) lead = -lead;
    }
    return leader;
}

/* Damage can change a slice's size, so a file that cannot be read must be of another kind. */
static bool is_odd(const mc_dicom_file *file, const mc_dicom_file *usual) {
    const mc_dicom_header *header = &file->header;
    if (is_readable(file)) return !have_same_form(file, usual);
    return file->is_chosen && (header->is_colour || header->is_capture != usual->header.is_capture);
}

void mc_dicom_leave_out_odd_images(mc_dicom_scan *scan) {
    const mc_dicom_file *usual = find_usual(scan);
    mc_dicom_file *files = scan->files.data, *odd[MOST_ODD_IMAGES];
    int count = 0;
    int64_t majority = 0;
    for (mc_dicom_file *file = files; usual && file < files + scan->file_count; file++) {
        int64_t frames = file->is_chosen ? file->header.pixels.frame_count : 0, alike = frames;
        if (!is_odd(file, usual)) {
            majority += frames;
            continue;
        }
        for (int n = 0; n < count && is_readable(file); n++)
            if (is_readable(odd[n]) && have_same_form(file, odd[n]))
                alike += odd[n]->header.pixels.frame_count;
        if (count == MOST_ODD_IMAGES || alike > MOST_ALIKE) return;
        odd[count++] = file;
        majority -= frames;
    }
    if (majority <= 0) return;
    for (int n = 0; n < count; n++)
        odd[n]->is_chosen = false;
    scan->odd_images = count;
}
