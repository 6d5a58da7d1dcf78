/* What a file says of itself. All of these throw a refusal, and leave in the header what they had found. */
#pragma once
#include <gdcmReader.h>

#include "formats/volume/dicom/gdcm/attributes.h"
#include "formats/volume/dicom/gdcm/input.h"

struct dicom_account {
    mc_dicom_header header{};
    std::vector<mc_dicom_frame> frames;
    std::vector<mc_dicom_segment> segments;
    gdcm::Reader reader; /* here, so that its elements are freed after the reply has gone */
};

/* Reads all that precedes the pixels, and checks it against the file. */
void inspect_file(dicom_input &input, dicom_account &account);
/* Reads only as far as the kind of file, or its series, for one that GDCM cannot survive. */
void identify_file(dicom_input &input, bool with_series, mc_dicom_header &header);

/* Whether the frames are views from several angles, and not slices. */
bool holds_projections(const DataSet &set);
/* Places, scales and indexes each frame. */
void describe_frames(const DataSet &set, const functional_groups &groups, dicom_account &account);
/* Of a segmentation, after describe_frames. */
void describe_segments(const DataSet &set, const functional_groups &groups, dicom_account &account);
