/* Part of mooncube.h: files. */
