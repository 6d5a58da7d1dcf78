/* ImageJ's density calibration: the function from a stored integer to its value. */
#pragma once
#include "formats/volume/common/description.h"

enum { MC_MOST_COEFFICIENTS = 5 };

/* Zeroed, it leaves the samples as they are. */
typedef struct {
    bool present;
    bool clips_at_zero;
    int function; /* by ImageJ's number */
    int coefficient_count;
    double coefficients[MC_MOST_COEFFICIENTS];
} mc_calibration;

bool mc_same_calibration(const mc_calibration *a, const mc_calibration *b);

/* For samples of `file->dtype`. A straight line becomes the slope and intercept. Any other function makes the
 * type float32, and `values` a table by the stored bits. */
mc_status mc_calibrate(const mc_calibration *calibration, mc_description *file, mc_buffer *values);
