/* An open file, as a stream for GDCM and by position. */
#pragma once
#include <cstdint>
#include <istream>

#include "formats/volume/dicom/gdcm/protocol.h"

/* GDCM asks for its position at every element, which costs a standard file stream a system call. */
class dicom_input : std::streambuf {
  public:
    dicom_input(int open_file, mc_dicom_extent extent);
    /* What follows the first bytes of `outer`. */
    dicom_input(dicom_input &outer, int64_t skipped);
    /* Throws a refusal if the file ends first. */
    void read(int64_t position, void *bytes, int64_t count);

    std::istream stream{this};
    int64_t size;
    bool needs_more = false; /* a read has asked for bytes that are not present */

  private:
    int64_t read_some(int64_t position, void *bytes, int64_t count);
    int_type underflow() override;
    pos_type seekoff(off_type offset, std::ios::seekdir from, std::ios::openmode mode) override;
    pos_type seekpos(pos_type position, std::ios::openmode mode) override;

    int descriptor;
    int64_t start, present;
    bool &shortage;
    int64_t window_start = 0;
    char window[8192];
};
