/* Part of mooncube_private.h: finding and naming files. */

typedef struct mc_matches mc_matches;
/* The paths that match a shell pattern, sorted by their bytes. The host's locale plays no part. */
MC_API mc_status mc_glob(const char *pattern, mc_matches **matches);
/* NULL past the last. */
MC_API const char *mc_match(const mc_matches *matches, int64_t index);
/* Accepts NULL. */
MC_API void mc_matches_free(mc_matches *matches);

/* The length of `path` without the extension of a volume format and any ".gz" after that. */
MC_API size_t mc_volume_stem_length(const char *path);
