/* Where a file's frames lie, and their decoding. Both throw a refusal. */
#pragma once
#include <vector>

#include "formats/volume/dicom/gdcm/input.h"
#include "formats/volume/dicom/gdcm/protocol.h"

/* Frames that hold only their place in the file. `start` is just past the header of the pixel data. */
std::vector<mc_dicom_frame> locate_frames(dicom_input &input, mc_dicom_pixels &pixels, int64_t start);
/* Of a file whose storage is MC_DICOM_COMPRESSED. */
void decode_frame(dicom_input &input, const mc_dicom_request &request, char *decoded);
