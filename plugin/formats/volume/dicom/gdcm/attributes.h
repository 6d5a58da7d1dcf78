/* The values in a data set. An attribute that is absent or empty is no fault; a malformed one is a refusal.
 */
#pragma once
#include <string>
#include <vector>

#include <gdcmDataSet.h>
#include <gdcmSequenceOfItems.h>

#include "formats/volume/dicom/gdcm/guards.h"
#include "formats/volume/dicom/gdcm/protocol.h"

using gdcm::DataSet;

struct attribute {
    uint16_t group, element;
    const char *name; /* if a message may show it */
    gdcm::Tag tag() const { return {group, element}; }
};

constexpr attribute IMAGE_TYPE{8, 8}, PHOTOMETRIC{0x28, 4}, SEGMENTATION_TYPE{0x62, 1}, PIXELS{0x7fe0, 0x10};

bool has(const DataSet &set, attribute wanted);
/* Without its padding. */
std::string text_of(const DataSet &set, attribute wanted);
/* The value at `place`, from 0, among those of the text. */
std::string term_of(const DataSet &set, attribute wanted, int place);
/* `text` in UTF-8, from the character set that the file's top data set names. */
mc_dicom_note readable(const DataSet &top, std::string text);

/* Of 16 bits. */
std::vector<uint16_t> words_of(const DataSet &set, attribute wanted);
/* One unsigned number of 16 or 32 bits. */
int64_t word_of(const DataSet &set, attribute wanted, int64_t otherwise);
/* A count or an index that is written as text; 0 if it is anything else, since much can be read without it.
 */
int32_t count_of(const DataSet &set, attribute wanted);
/* Numbers that are written as text. False, with `numbers` untouched, if there are none. */
bool read_numbers(const DataSet &set, attribute wanted, double *numbers, int64_t count);
/* Likewise for binary ones. */
bool read_doubles(const DataSet &set, attribute wanted, double *numbers, int64_t count);
/* One number of text, or of 4 or 8 bytes. False, with `number` untouched, if it is anything else. */
bool read_any_number(const DataSet &set, attribute wanted, bool is_binary, double &number);

struct sequence {
    sequence(const DataSet &set, attribute wanted);
    int64_t size() const { return items ? (int64_t)items->GetNumberOfItems() : 0; }
    /* Empty past the end. */
    const DataSet &operator[](int64_t index) const;
    gdcm::SmartPointer<gdcm::SequenceOfItems> items;
};

/* An enhanced file keeps attributes in groups, for each frame or for all. */
struct functional_groups {
    explicit functional_groups(const DataSet &set);
    sequence of(int64_t frame, attribute group) const;
    sequence shared, per_frame;
};
