/* An open file, as a stream for GDCM and by position. */
#pragma once
#include <cstdint>
#include <istream>

/* GDCM asks for its position at every element, which costs a standard file stream a system call. */
class dicom_input : std::streambuf {
  public:
    explicit dicom_input(int open_file);
    /* Throws a refusal if the file ends first. */
    void read(int64_t position, void *bytes, int64_t count) const;

    std::istream stream{this};
    int64_t size;

  private:
    int_type underflow() override;
    pos_type seekoff(off_type offset, std::ios::seekdir from, std::ios::openmode mode) override;
    pos_type seekpos(pos_type position, std::ios::openmode mode) override;

    int descriptor;
    int64_t window_start = 0;
    char window[8192];
};
