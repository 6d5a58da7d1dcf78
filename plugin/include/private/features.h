/* Part of mooncube_private.h: the features that need a library which a build may lack. */

typedef struct {
    const char *name;    /* such as "NPZ files" */
    const char *package; /* what Debian and Ubuntu call the library */
    bool present;
} mc_feature;
/* NULL past the last. */
MC_API const mc_feature *mc_optional_feature(int index);

/* Starts the program that reads DICOM, to see that it works. Its path stays valid. */
MC_API mc_status mc_check_dicom_helper(const char **path);
