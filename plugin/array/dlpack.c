/* Exchange with other array libraries through DLPack's DLManagedTensor. */
#include "array/array.h"
#include "core/features.h"

#ifdef MC_HAVE_DLPACK
#include <dlpack/dlpack.h>

enum { BOOL_CODE = 6 }; /* kDLBool, which headers before 0.8 lack */

static DLDataType type_of(mc_dtype dtype) {
    static const uint8_t codes[] = {[MC_KIND_BOOL] = BOOL_CODE,
                                    [MC_KIND_SIGNED] = kDLInt,
                                    [MC_KIND_UNSIGNED] = kDLUInt,
                                    [MC_KIND_HALF] = kDLFloat,
                                    [MC_KIND_FLOAT] = kDLFloat};
    return (DLDataType){codes[mc_dtypes[dtype].kind], (uint8_t)(8 * mc_dtypes[dtype].size), 1};
}

typedef struct {
    DLManagedTensor managed;
    mc_array array;
} exported;

static void delete_exported(DLManagedTensor *managed) {
    exported *record = managed->manager_ctx;
    mc_array_release(&record->array);
    mc_record_free(record);
}

mc_status mc_to_dlpack(const mc_array *a, void **tensor) {
    MC_TRY(mc_array_check(a));
    if (a->view->readonly)
        return mc_fail(MC_ERR_ARGUMENT,
                       "the %s is read-only, which a DLPack tensor cannot say; export a copy",
                       mc_show_array(a).text);
    exported *record = mc_record_allocate(sizeof *record);
    if (!record) return MC_ERR_MEMORY;
    *record = (exported){{.manager_ctx = record, .deleter = delete_exported}};
    DLTensor *described = &record->managed.dl_tensor;
    mc_status status = mc_array_view(a, &a->view->layout, &record->array);
    if (status == MC_OK) status = mc_pointer(a, &described->data);
    if (status != MC_OK) {
        delete_exported(&record->managed);
        return status;
    }
    mc_view *view = record->array.view;
    described->device =
        view->device == MC_CPU ? (DLDevice){kDLCPU, 0} : (DLDevice){kDLCUDA, view->device - MC_CUDA};
    described->dtype = type_of(view->dtype);
    described->ndim = view->layout.shape.ndim;
    described->shape = view->layout.shape.extent;
    described->strides = view->layout.strides;
    *tensor = &record->managed;
    return MC_OK;
}

static void call_deleter(void *tensor) {
    DLManagedTensor *managed = tensor;
    if (managed->deleter) managed->deleter(managed);
}

static mc_status find_dtype(DLDataType type, mc_dtype *dtype) {
    for (*dtype = 0; *dtype < MC_DTYPE_COUNT; ++*dtype)
        if (type_of(*dtype).code == type.code && type_of(*dtype).bits == type.bits && type.lanes == 1)
            return MC_OK;
    return mc_fail(MC_ERR_TYPE, "the tensor's type (code %d, %d bits, %d lanes) is not supported", type.code,
                   type.bits, type.lanes);
}

static mc_status find_device(DLDevice place, mc_device *device) {
    bool on_host = place.device_type == kDLCPU || place.device_type == kDLCUDAHost;
    bool on_gpu = place.device_type == kDLCUDA || place.device_type == kDLCUDAManaged;
    if (!on_host && !(on_gpu && place.device_id >= 0 && place.device_id < MC_MAX_DEVICES - MC_CUDA))
        return mc_fail(MC_ERR_DEVICE, "the tensor's device (type %d, number %d) is not supported",
                       (int)place.device_type, place.device_id);
    *device = on_host ? MC_CPU : MC_CUDA + place.device_id;
    return MC_OK;
}

mc_status mc_dlpack_describe(void *tensor, mc_foreign *memory) {
    if (!tensor) return mc_fail(MC_ERR_ARGUMENT, "the tensor is NULL");
    const DLTensor *given = &((DLManagedTensor *)tensor)->dl_tensor;
    mc_foreign found = {
        .shape.ndim = given->ndim, .strided = given->strides, .release = call_deleter, .context = tensor};
    MC_TRY(find_device(given->device, &found.device));
    MC_TRY(find_dtype(given->dtype, &found.dtype));
    MC_TRY(mc_shape_check(&found.shape));
    if (given->ndim > 0 && !given->shape) return mc_fail(MC_ERR_ARGUMENT, "the tensor's shape is NULL");
    for (int axis = 0; axis < given->ndim; axis++) {
        found.shape.extent[axis] = given->shape[axis];
        if (given->strides) found.strides[axis] = given->strides[axis];
    }
    if (given->data) found.data = (char *)given->data + given->byte_offset;
    *memory = found;
    return MC_OK;
}
#else
mc_status mc_to_dlpack(const mc_array *a, void **tensor) {
    (void)a, (void)tensor;
    return mc_feature_missing(MC_FEATURE_DLPACK);
}

mc_status mc_dlpack_describe(void *tensor, mc_foreign *memory) {
    (void)tensor, (void)memory;
    return mc_feature_missing(MC_FEATURE_DLPACK);
}
#endif
