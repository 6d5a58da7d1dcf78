#include "formats/mesh/gltf/buffers.h"

#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>

#include "io/paths.h"
#include "io/text.h"
#include "io/uri.h"

enum { MOST_FILES = 1 << 14 };

typedef struct {
    dev_t device;
    ino_t inode;
    mc_buffer bytes;
    int64_t size;
} buffer_file;

/* A file is read once, under however many names. */
static mc_status read_file(mc_gltf *gltf, const char *name, mc_bytes *bytes) {
    char path[PATH_MAX];
    struct stat about = {0};
    bool exists = gltf->source->path && mc_path_beside(gltf->source->path, name, path) == MC_OK &&
                  stat(path, &about) == 0;
    for (int64_t n = 0; exists && n < gltf->file_count; n++) {
        const buffer_file *known = (buffer_file *)gltf->files.data + n;
        if (known->device != about.st_dev || known->inode != about.st_ino) continue;
        *bytes = (mc_bytes){known->bytes.data, known->size};
        return MC_OK;
    }
    if (gltf->file_count == MOST_FILES)
        return mc_fail(MC_ERR_UNSUPPORTED, "the buffers are in more than %d files", MOST_FILES);
    MC_TRY(mc_buffer_reserve(&gltf->files, (gltf->file_count + 1) * sizeof(buffer_file)));
    buffer_file *added = (buffer_file *)gltf->files.data + gltf->file_count++;
    *added = (buffer_file){about.st_dev, about.st_ino};
    MC_TRY(mc_read_companion(gltf->source, gltf->file, name, &added->bytes, &added->size, NULL));
    gltf->file_bytes += added->size;
    *bytes = (mc_bytes){added->bytes.data, added->size};
    return MC_OK;
}

/* data:[type][;base64],contents */
static mc_status unpack_data(char *uri, size_t length, mc_bytes *bytes) {
    static const char mark[] = ";base64";
    enum { MARK_SIZE = sizeof mark - 1 };
    char *comma = memchr(uri, ',', length);
    if (!comma) return mc_fail(MC_ERR_FORMAT, "its data URI has no comma");
    size_t size = uri + length - (comma + 1);
    bool is_base64 = comma - uri >= MARK_SIZE && mc_spells(comma - MARK_SIZE, MARK_SIZE, mark);
    if (is_base64 && !mc_decode_base64(comma + 1, &size))
        return mc_fail(MC_ERR_FORMAT, "its data URI is not valid base64");
    *bytes = (mc_bytes){comma + 1, (int64_t)size};
    return MC_OK;
}

static mc_status follow_uri(mc_gltf *gltf, const char *uri, mc_bytes *bytes) {
    size_t scheme = strcspn(uri, ":/");
    bool has_scheme = uri[scheme] == ':';
    if (has_scheme && !mc_spells(uri, scheme, "data"))
        return mc_fail(MC_ERR_UNSUPPORTED, "it is at \"%.200s\", but only files beside the model are read",
                       uri);
    char *plain;
    MC_TAKE(&gltf->scratch, (int64_t)strlen(uri) + 1, plain);
    size_t length = mc_decode_percents(uri, plain);
    if (has_scheme) return unpack_data(plain, length, bytes);
    if (strlen(plain) != length) return mc_fail(MC_ERR_FORMAT, "the name of its file holds a zero byte");
    return read_file(gltf, plain, bytes);
}

static mc_status read_buffer(mc_gltf *gltf, int64_t index, mc_bytes *buffer) {
    const mc_json *json = mc_gltf_item(gltf, MC_GLTF_BUFFERS, index);
    const char *uri = mc_json_text(mc_json_member(json, "uri"));
    int64_t size;
    MC_TRY(mc_gltf_count(json, "byteLength", MC_GLTF_REQUIRED, &size));
    mc_bytes held = gltf->chunk;
    if (uri)
        MC_TRY(follow_uri(gltf, uri, &held));
    else if (index > 0 || !held.data)
        return mc_fail(MC_ERR_FORMAT, "it has no \"uri\", and no chunk of the file holds it");
    if (held.size < size)
        return mc_fail(MC_ERR_FORMAT, "it claims %" PRId64 " bytes, but has %" PRId64, size, held.size);
    *buffer = (mc_bytes){held.data, size};
    return MC_OK;
}

mc_status mc_gltf_buffer(mc_gltf *gltf, int64_t index, mc_bytes *bytes) {
    if (!gltf->buffers) MC_TAKE_ZEROS(&gltf->scratch, gltf->lists[MC_GLTF_BUFFERS].count, gltf->buffers);
    mc_bytes *buffer = &gltf->buffers[index];
    if (!buffer->data) MC_TRY(mc_gltf_blame(read_buffer(gltf, index, buffer), MC_GLTF_BUFFERS, index));
    *bytes = *buffer;
    return MC_OK;
}

void mc_gltf_free_buffers(mc_gltf *gltf) {
    for (int64_t n = 0; n < gltf->file_count; n++)
        mc_buffer_free(&((buffer_file *)gltf->files.data)[n].bytes);
    mc_buffer_free(&gltf->files);
}
