/* Part of mooncube.h: questions about paths. */

/* Whether both paths exist and lead to one file, through links or not. */
MC_API bool mc_same_file(const char *path, const char *other);
