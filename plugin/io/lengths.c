#include "io/lengths.h"

#include <string.h>

#include "io/paths.h"

static const struct {
    mc_length length;
    const char *aliases[9]; /* in lower case; a NULL ends them */
} lengths[] = {
    {{"km", 1e13}, {"km"}},
    {{"m", 1e10}, {"m", "meter", "meters", "metre", "metres"}},
    {{"inch", 2.54e8}, {"inch", "inches", "in"}},
    {{"cm", 1e8}, {"cm", "centimeter", "centimeters"}},
    {{"mm", 1e7}, {"mm", "millimeter", "millimeters"}},
    /* ImageJ escapes the micro sign, and once wrote it as one byte. */
    {{"um", 1e4}, {"um", "micron", "microns", "micrometer", "\u00b5m", "\u03bcm", "\\u00b5m", "\xb5m"}},
    {{"nm", 10}, {"nm", "nanometer", "nanometers"}},
    {{"angstrom", 1}, {"angstrom", "angstroms", "a", "\u00c5", "\u212b", "\\u00c5", "\\u212b"}},
    {{"pm", 0.01}, {"pm"}},
};

const mc_length *mc_find_length(const char *name) {
    for (size_t row = 0; row < sizeof lengths / sizeof lengths[0]; row++)
        for (const char *const *alias = lengths[row].aliases; *alias; alias++)
            if (strlen(name) == strlen(*alias) && mc_has_extension(name, *alias)) return &lengths[row].length;
    return NULL;
}
