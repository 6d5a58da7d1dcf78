/* NumPy's NPZ: a zip archive of NPY files. */
#include "formats/volume/common/surplus.h"
#include "formats/volume/numpy/npy.h"
#include "io/archive.h"
#include "io/paths.h"

static mc_status about_member(const mc_archive *archive, int64_t index, mc_status status) {
    if (status == MC_OK) return MC_OK;
    return mc_fail(status, "its member \"%.200s\": %s", mc_zip_name(archive, index), mc_last_error());
}

static mc_status describe_member(mc_archive *archive, int64_t index, mc_description *file) {
    file->format = "NPZ";
    file->encoding = MC_ZIP_MEMBER;
    file->member = index;
    file->order = mc_row_major;
    mc_input input;
    MC_TRY(mc_member_open(archive, NULL, index, &input));
    int64_t length;
    mc_status status = mc_npy_read_header(&input, file);
    if (status == MC_OK) status = mc_claimed_length(file, &length);
    if (status == MC_OK) status = mc_input_check_length(&input, length);
    if (status == MC_OK) status = mc_check_ending(file, &input, input.file_size);
    mc_input_close(&input);
    return status;
}

/* The volume is the only array, or the only one with three or more axes. */
static mc_status find_volume(mc_archive *archive, mc_description *file) {
    int64_t count = mc_zip_count(archive), candidates = 0, chosen = 0;
    for (int64_t index = 0; index < count; index++) {
        mc_status status = describe_member(archive, index, file);
        if (status == MC_ERR_UNSUPPORTED && count > 1) continue; /* such as a text label */
        MC_TRY(about_member(archive, index, status));
        if (file->shape.ndim < 3 && count > 1) continue;
        candidates++;
        chosen = index;
    }
    if (candidates != 1)
        return mc_fail(MC_ERR_FORMAT,
                       "%lld of its %lld arrays have three or more axes, not one; pick from what load gives",
                       (long long)candidates, (long long)count);
    MC_TRY(describe_member(archive, chosen, file));
    mc_npy_find_space(file);
    return MC_OK;
}

static mc_status describe(const char *path, mc_description *file) {
    mc_archive *archive;
    MC_TRY(mc_zip_open(path, &archive));
    mc_status status = find_volume(archive, file);
    mc_archive_close(archive);
    return status;
}

const mc_format mc_npz_format = {{".npz"}, describe};

mc_status mc_archive_open(const char *path, mc_archive **archive) {
    if (!path || !archive) return mc_fail(MC_ERR_ARGUMENT, "the path or the output is NULL");
    mc_status status = mc_zip_open(path, archive);
    return status == MC_OK ? MC_OK : mc_fail(status, "cannot read \"%.1024s\": %s", path, mc_last_error());
}

const char *mc_archive_name(const mc_archive *archive, int64_t index) {
    return index >= 0 && index < mc_zip_count(archive) ? mc_zip_name(archive, index) : NULL;
}

mc_status mc_archive_load(mc_archive *archive, int64_t index, mc_device device, mc_array *out) {
    if (!mc_archive_name(archive, index))
        return mc_fail(MC_ERR_INDEX, "it has no member %lld", (long long)index);
    mc_description file = {.slope = 1, .archive = archive, .block = 1};
    MC_TRY(about_member(archive, index, describe_member(archive, index, &file)));
    mc_layout all_samples = mc_layout_dense(&file.shape, &file.order);
    return about_member(archive, index, mc_read_samples(&file, &all_samples, device, out));
}

static mc_status write_members(const mc_new_member *members, int64_t count, bool compress, const char *path) {
    mc_output *output;
    MC_TRY(mc_output_open(path, &output));
    mc_status status = mc_zip_write(members, count, compress, output);
    if (status == MC_OK) return mc_output_commit(output);
    mc_output_discard(output);
    return status;
}

mc_status mc_save_archive(const mc_named_array *arrays, int64_t count, bool compress, const char *path) {
    if (!path || count < 0) return mc_fail(MC_ERR_ARGUMENT, "the path is NULL or the count negative");
    if (!mc_has_extension(path, ".npz"))
        return mc_fail(MC_ERR_UNSUPPORTED, "cannot write \"%.1024s\": a file of several arrays ends in .npz",
                       path);
    for (int64_t n = 0; n < count; n++) {
        if (!arrays[n].name) return mc_fail(MC_ERR_ARGUMENT, "a name is NULL");
        MC_TRY(mc_array_check(arrays[n].array));
    }
    mc_buffer records;
    MC_TRY(mc_buffer_allocate_items(count, sizeof(mc_npy_bytes) + sizeof(mc_new_member), &records));
    memset(records.data, 0, records.bytes);
    mc_npy_bytes *files = records.data;
    mc_new_member *members = (mc_new_member *)(files + count);
    mc_status status = MC_OK;
    for (int64_t n = 0; n < count && status == MC_OK; n++) {
        status = mc_npy_encode(arrays[n].array, &files[n]);
        members[n] = (mc_new_member){
            arrays[n].name, ".npy", files[n].header, files[n].data, files[n].header_size, files[n].data_size};
    }
    if (status == MC_OK) status = write_members(members, count, compress, path);
    for (int64_t n = 0; n < count; n++)
        mc_array_release(&files[n].holder);
    mc_buffer_free(&records);
    return status;
}
