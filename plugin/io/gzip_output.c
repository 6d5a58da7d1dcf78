#include "io/gzip_output.h"

#define ZLIB_CONST
#include <zlib.h>

#include "kernels/common/core/base.h"

static mc_status deflate_into(z_stream *stream, mc_bytes run, bool last, mc_output *output) {
    unsigned char packed[1 << 15];
    stream->next_in = run.data;
    do {
        stream->avail_in = MC_MIN(run.size, 1 << 30);
        run.size -= stream->avail_in;
        do {
            stream->next_out = packed;
            stream->avail_out = sizeof packed;
            deflate(stream, last && run.size == 0 ? Z_FINISH : Z_NO_FLUSH);
            MC_TRY(mc_output_write(output, packed, sizeof packed - stream->avail_out));
        } while (stream->avail_out == 0);
    } while (run.size > 0);
    return MC_OK;
}

mc_status mc_write_gzip(const mc_bytes *runs, int count, mc_output *output) {
    enum { GZIP_WRAPPER = 16, MEMORY_LEVEL = 8 };
    z_stream stream = {0};
    if (deflateInit2(&stream, Z_BEST_SPEED, Z_DEFLATED, MAX_WBITS + GZIP_WRAPPER, MEMORY_LEVEL,
                     Z_DEFAULT_STRATEGY) != Z_OK)
        return mc_fail(MC_ERR_MEMORY, "out of memory");
    mc_status status = MC_OK;
    for (int n = 0; n < count && status == MC_OK; n++)
        status = deflate_into(&stream, runs[n], n == count - 1, output);
    deflateEnd(&stream);
    return status;
}
