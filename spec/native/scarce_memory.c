/* Makes allocations fail, and keeps a list of the heap blocks that are out. It rewrites the imports of loaded
 * libraries, which unlike LD_PRELOAD picks its libraries and also works under AddressSanitizer. */
#include <errno.h>
#include <link.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { MOST_BLOCKS = 1 << 20 };

static _Atomic long asked, first_refused, last_refused, refusals;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct {
    void *address;
    size_t bytes;
} blocks[MOST_BLOCKS];
static long block_count;
static size_t heap_bytes, heap_peak;

/* Counts allocations from 1 again and refuses those from `first` to `last`. Gives the refusals until now. */
long scarce_refuse(long first, long last) {
    last_refused = 0;
    asked = 0;
    first_refused = first;
    last_refused = last;
    return atomic_exchange(&refusals, 0);
}

long scarce_blocks(void) { return block_count; }

/* How far the bytes from malloc, calloc and realloc rose above today's level since the last call. */
double scarce_heap_rise(void) {
    size_t rise = heap_peak - heap_bytes;
    heap_peak = heap_bytes;
    return (double)rise;
}

static bool is_refused(void) {
    long number = ++asked;
    if (number > last_refused || number < first_refused) return false;
    refusals++;
    errno = ENOMEM;
    return true;
}

static void *remember(void *address, size_t bytes) {
    if (!address) return NULL;
    pthread_mutex_lock(&lock);
    if (block_count == MOST_BLOCKS) abort();
    blocks[block_count].address = address;
    blocks[block_count++].bytes = bytes;
    heap_bytes += bytes;
    if (heap_bytes > heap_peak) heap_peak = heap_bytes;
    pthread_mutex_unlock(&lock);
    return address;
}

static void forget(const void *address) {
    pthread_mutex_lock(&lock);
    for (long n = block_count - 1; address && n >= 0; n--) {
        if (blocks[n].address != address) continue;
        heap_bytes -= blocks[n].bytes;
        blocks[n] = blocks[--block_count];
        break;
    }
    pthread_mutex_unlock(&lock);
}

static void *on_malloc(size_t bytes) { return is_refused() ? NULL : remember(malloc(bytes), bytes); }

static void *on_calloc(size_t count, size_t size) {
    return is_refused() ? NULL : remember(calloc(count, size), count * size);
}

static void *on_realloc(void *address, size_t bytes) {
    if (is_refused()) return NULL;
    forget(address);
    return remember(realloc(address, bytes), bytes);
}

/* Its bytes are left out, since they are the ones that the library counts itself. */
static int on_posix_memalign(void **address, size_t alignment, size_t bytes) {
    int refusal = is_refused() ? ENOMEM : posix_memalign(address, alignment, bytes);
    if (!refusal) remember(*address, 0);
    return refusal;
}

static void on_free(void *address) {
    forget(address);
    free(address);
}

static void *on_mmap(void *address, size_t bytes, int access, int flags, int file, off_t offset) {
    return is_refused() ? MAP_FAILED : mmap(address, bytes, access, flags, file, offset);
}

static int on_pthread_create(pthread_t *thread, const pthread_attr_t *attributes, void *(*run)(void *),
                             void *context) {
    return is_refused() ? EAGAIN : pthread_create(thread, attributes, run, context);
}

static void *replacement_for(const char *symbol) {
    static const struct {
        const char *symbol;
        void *function;
    } table[] = {{"malloc", on_malloc},   {"calloc", on_calloc},
                 {"realloc", on_realloc}, {"posix_memalign", on_posix_memalign},
                 {"free", on_free},       {"pthread_create", on_pthread_create},
                 {"mmap64", on_mmap}};
    for (size_t n = 0; n < sizeof table / sizeof *table; n++)
        if (!strcmp(symbol, table[n].symbol)) return table[n].function;
    return NULL;
}

// NOLINTBEGIN(performance-no-int-to-ptr): the loader's tables hold addresses as numbers
static void redirect(const struct dl_phdr_info *library, const uintptr_t *table, int list, int size) {
    const ElfW(Rela) *imports = (const ElfW(Rela) *)table[list];
    const ElfW(Sym) *symbols = (const ElfW(Sym) *)table[DT_SYMTAB];
    const char *names = (const char *)table[DT_STRTAB];
    uintptr_t page = (uintptr_t)sysconf(_SC_PAGESIZE);
    for (size_t n = 0; imports && symbols && names && n < table[size] / sizeof *imports; n++) {
        void *replacement = replacement_for(names + symbols[ELF64_R_SYM(imports[n].r_info)].st_name);
        if (!replacement) continue;
        uintptr_t slot = library->dlpi_addr + imports[n].r_offset;
        if (mprotect((void *)(slot & -page), page, PROT_READ | PROT_WRITE) != 0) abort();
        *(void **)slot = replacement;
    }
}

static int watch_if_named(struct dl_phdr_info *library, size_t size, void *prefix) {
    (void)size;
    const char *name = strrchr(library->dlpi_name, '/');
    if (!name || strncmp(name + 1, prefix, strlen(prefix)) != 0) return 0;
    uintptr_t table[DT_NUM] = {0};
    for (const ElfW(Phdr) *part = library->dlpi_phdr; part < library->dlpi_phdr + library->dlpi_phnum;
         part++) {
        const ElfW(Dyn) *entry = (const ElfW(Dyn) *)(library->dlpi_addr + part->p_vaddr);
        for (; part->p_type == PT_DYNAMIC && entry->d_tag != DT_NULL; entry++)
            if (entry->d_tag < DT_NUM) table[entry->d_tag] = entry->d_un.d_ptr;
    }
    redirect(library, table, DT_RELA, DT_RELASZ);
    redirect(library, table, DT_JMPREL, DT_PLTRELSZ);
    return 0;
}
// NOLINTEND(performance-no-int-to-ptr)

/* Takes over the allocations of the loaded libraries whose file names start with `prefix`. */
void scarce_watch(char *prefix) { dl_iterate_phdr(watch_if_named, prefix); }
