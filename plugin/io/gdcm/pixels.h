/* Where a file's frames lie, and their decoding. Both throw a refusal. */
#pragma once
#include <fstream>
#include <vector>

#include "io/gdcm/confine.h"
#include "io/gdcm/shim.h"

/* What GDCM may take for its own tables, whatever the file's size. */
constexpr size_t WORKING_BYTES = 1 << 20;

struct dicom_input {
    explicit dicom_input(const char *path);
    void read(int64_t position, void *bytes, int64_t count);
    std::ifstream stream;
    int64_t size;
};

/* Where each frame begins, and then where the last ends. `start` is just past the header of the pixel data.
 */
std::vector<int64_t> locate_frames(dicom_input &input, const mc_dicom_header &header, int64_t start);
void decode_frame(dicom_input &input, const mc_dicom_header &header, const mc_dicom_frame &frame,
                  char *pixels);
