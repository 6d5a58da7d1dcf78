/* The two ways in which a URI holds bytes. */
#pragma once
#include <stdbool.h>
#include <stddef.h>

/* Turns each %XX into its byte, and leaves any other % alone. `plain` has room for all of `uri`, and gets a
 * zero after the length that is returned. */
size_t mc_decode_percents(const char *uri, char *plain);

/* In place. False unless the `*size` bytes are base64, with or without padding. */
bool mc_decode_base64(char *bytes, size_t *size);
