#include "volume/lengths.h"

#include <math.h>

#include "io/text.h"

static const struct {
    mc_length length;
    const char *names; /* for mc_spells */
} lengths[] = {
    {{"km", 1e13}, "km|kilometer|kilometers|kilometre|kilometres"},
    {{"m", 1e10}, "m|meter|meters|metre|metres"},
    {{"inch", 2.54e8}, "inch|inches|in"},
    {{"cm", 1e8}, "cm|centimeter|centimeters|centimetre|centimetres"},
    {{"mm", 1e7}, "mm|millimeter|millimeters|millimetre|millimetres"},
    /* ImageJ escapes the micro sign, and once wrote it as one byte. */
    {{"um", 1e4},
     "um|micron|microns|micrometer|micrometers|micrometre|micrometres|\u00b5m|\u03bcm|\\u00b5m|\xb5m"},
    {{"nm", 10}, "nm|nanometer|nanometers|nanometre|nanometres"},
    {{"angstrom", 1}, "angstrom|angstroms|a|\u00c5|\u212b|\\u00c5|\\u212b"},
    {{"pm", 0.01}, "pm|picometer|picometers|picometre|picometres"},
};

const mc_length *mc_find_length(const char *name, size_t size) {
    for (size_t row = 0; row < sizeof lengths / sizeof lengths[0]; row++)
        if (mc_spells(name, size, lengths[row].names)) return &lengths[row].length;
    return NULL;
}

const mc_length *mc_length_near(double angstroms) {
    for (size_t row = 0; row < sizeof lengths / sizeof lengths[0]; row++)
        if (fabs(angstroms / lengths[row].length.angstroms - 1) < 1e-6) return &lengths[row].length;
    return NULL;
}
