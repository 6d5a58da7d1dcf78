/* Any bytes as text between the double quotes of JSON or XML. What is not UTF-8, or what the format cannot
 * hold, becomes U+FFFD. Each function gives the next free byte, and writes no terminating zero. */
#pragma once

enum { MC_LONGEST_ESCAPE = 6 }; /* for each byte of the text */

char *mc_put_json_text(char *out, const char *text);
char *mc_put_xml_text(char *out, const char *text);
