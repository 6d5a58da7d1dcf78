/* Part of mooncube.h: triangle meshes. */
