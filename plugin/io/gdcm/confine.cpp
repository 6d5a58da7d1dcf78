/* GDCM has no hooks for these, so its libraries' imports are pointed here. No other library is touched, and
 * outside `confined` its assertions and allocations behave as before. */
#include "io/gdcm/confine.h"

#include <cerrno>
#include <csetjmp>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <link.h>
#include <ostream>
#include <sys/mman.h>
#include <unistd.h>

namespace {

struct confinement {
    std::jmp_buf escape;
    size_t largest_block;
    bool overdrawn, corrupt;
};
thread_local confinement *current;

/* An exception cannot pass: the callers were compiled to expect none from here. */
[[noreturn]] void on_assertion(const char *condition, const char *file, unsigned line, const char *) {
    if (current) std::longjmp(current->escape, 1); // NOLINT(cert-err52-cpp)
    fprintf(stderr, "%s:%u: assertion failed: %s\n", file, line, condition);
    std::abort();
}

void *on_allocation(size_t bytes) {
    if (!current || bytes <= current->largest_block) return ::operator new(bytes);
    current->overdrawn = true;
    throw std::bad_alloc();
}

/* The JPEG decoder fills in what is damaged, and says so only here. */
ssize_t on_print(void *, const char *text, size_t size) {
    if (!current) return (ssize_t)fwrite(text, 1, size, stderr);
    for (const char *sign : {"Corrupt JPEG", "Premature end"})
        if (memmem(text, size, sign, strlen(sign)) && !memmem(text, size, "extraneous", strlen("extraneous")))
            current->corrupt = true;
    return (ssize_t)size;
}

/* Where its JPEG decoder fails, GDCM would copy the image to a temporary file and run another program on it.
 */
bool never_decodes(const void *, const void *) { return false; }

struct print_buffer : std::streambuf {
    int overflow(int letter) override { return current ? letter : fputc(letter, stderr); }
};

void *replacement_for(const char *symbol) {
    static FILE *c_stream = [] {
        FILE *stream = fopencookie(nullptr, "w", {nullptr, on_print, nullptr, nullptr});
        if (!stream) throw std::bad_alloc();
        setvbuf(stream, nullptr, _IONBF, 0);
        return stream;
    }();
    static auto *stream = new std::ostream(new print_buffer);
    if (!strcmp(symbol, "__assert_fail")) return (void *)on_assertion;
    if (!strcmp(symbol, "_Znwm")) return (void *)on_allocation; /* operator new */
    if (strstr(symbol, "PVRGCodec9CanDecode")) return (void *)never_decodes;
    if (!strcmp(symbol, "stderr")) return (void *)&c_stream;
    if (!strcmp(symbol, "_ZSt4cerr") || !strcmp(symbol, "_ZSt4cout")) return stream;
    return nullptr;
}

const ElfW(Phdr) * segment_of(const dl_phdr_info &library, ElfW(Word) type) {
    for (int n = 0; n < library.dlpi_phnum; n++)
        if (library.dlpi_phdr[n].p_type == type) return &library.dlpi_phdr[n];
    return nullptr;
}

/* Of the part that the loader made read-only once it had filled in the imports. */
bool protect_imports(const dl_phdr_info &library, int access) {
    const auto *sealed = segment_of(library, PT_GNU_RELRO);
    if (!sealed) return true;
    uintptr_t page_mask = ~(uintptr_t)(sysconf(_SC_PAGESIZE) - 1),
              start = library.dlpi_addr + sealed->p_vaddr;
    uintptr_t first = start & page_mask, end = (start + sealed->p_memsz) & page_mask;
    return mprotect((void *)first, end - first, access) == 0;
}

int redirect_imports(dl_phdr_info *library, size_t, void *) {
    const char *name = strrchr(library->dlpi_name, '/');
    if (!name || strncmp(name, "/libgdcm", strlen("/libgdcm")) != 0) return 0;
    uintptr_t table[DT_NUM] = {};
    const auto *entry = (const ElfW(Dyn) *)(library->dlpi_addr + segment_of(*library, PT_DYNAMIC)->p_vaddr);
    for (; entry->d_tag != DT_NULL; entry++)
        if (entry->d_tag < DT_NUM) table[entry->d_tag] = entry->d_un.d_ptr;

    if (!table[DT_SYMTAB] || !table[DT_STRTAB]) return 1;
    if (!protect_imports(*library, PROT_READ | PROT_WRITE)) return 1;
    for (auto [list, size] : {std::pair{DT_RELA, DT_RELASZ}, {DT_JMPREL, DT_PLTRELSZ}})
        for (size_t n = 0; table[list] && n < table[size] / sizeof(ElfW(Rela)); n++) {
            const auto &import = ((const ElfW(Rela) *)table[list])[n];
            const auto &symbol = ((const ElfW(Sym) *)table[DT_SYMTAB])[ELF64_R_SYM(import.r_info)];
            if (void *replacement = replacement_for((const char *)table[DT_STRTAB] + symbol.st_name))
                *(void **)(library->dlpi_addr + import.r_offset) = replacement;
        }
    return !protect_imports(*library, PROT_READ);
}

bool finishes(confinement &scope, const std::function<void()> &work) {
    if (setjmp(scope.escape)) return false; // NOLINT(cert-err52-cpp)
    try {
        work();
    } catch (const refusal &) {
        if (errno == ENOMEM) return false;
        if (!scope.overdrawn) throw;
    } catch (...) {
        return false;
    }
    return true;
}

} // namespace

void confined(size_t largest_block, const std::function<void()> &work) {
    static const bool redirected =
        replacement_for("stderr") && dl_iterate_phdr(redirect_imports, nullptr) == 0;
    if (!redirected) throw refusal("the system does not let GDCM's assertions be caught");
    struct entered : confinement {
        confinement *outer = current;
        ~entered() { current = outer; }
    } scope{};
    scope.largest_block = largest_block;
    current = &scope;
    errno = 0;
    bool finished = finishes(scope, work);
    if (!finished && errno == ENOMEM) throw std::bad_alloc();
    if (scope.overdrawn) throw refusal("it is damaged: an element claims more than the file holds");
    if (!finished || scope.corrupt) throw refusal("it is truncated or damaged");
}
