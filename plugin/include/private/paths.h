/* Part of mooncube_private.h: questions about paths. */

/* Writes the folder for compiled kernels, which need not exist yet. False if the environment names none, or
 * if it does not fit in `size` bytes. */
MC_API bool mc_cache_folder(char *path, size_t size);
