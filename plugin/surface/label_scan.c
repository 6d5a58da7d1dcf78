#include "surface/label_scan.h"

void mc_label_scan_free(mc_label_scan *scan) {
    for (int64_t band = 0; band < scan->count; band++) {
        mc_label_table_free(&scan->bands[band].labels);
        mc_buffer_free(&scan->bands[band].cells);
    }
    mc_buffer_free(&scan->memory);
}
