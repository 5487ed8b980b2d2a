// Puts a function of ours in the place of one that QEMU imports from the C library. QEMU tells plugins neither of a
// fault nor of a fatal signal, but at each it makes a certain call, on the thread that is concerned.
#include <dlfcn.h>
#include <link.h>
#include <stdint.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static uintptr_t dynamic_value(const struct link_map *program, int64_t tag) {
    for (const ElfW(Dyn) *entry = program->l_ld; entry->d_tag != DT_NULL; entry++) {
        if (entry->d_tag == tag) {
            return entry->d_un.d_val;
        }
    }
    return 0;
}

// glibc has moved these addresses to where the program is loaded, and musl has not.
static const void *dynamic_table(const struct link_map *program, int64_t tag) {
    uintptr_t address = dynamic_value(program, tag);
    return (const void *)(address != 0 && address < program->l_addr ? program->l_addr + address : address);
}

static void replace_among(const struct link_map *program, int64_t table_tag, int64_t size_tag, const char *name,
                          void (*replacement)(void)) {
    const Elf64_Rela *relocations = dynamic_table(program, table_tag);
    const Elf64_Sym *symbols = dynamic_table(program, DT_SYMTAB);
    const char *names = dynamic_table(program, DT_STRTAB);
    const uintptr_t page = (uintptr_t)sysconf(_SC_PAGESIZE);
    size_t count = relocations ? dynamic_value(program, size_tag) / sizeof *relocations : 0;
    for (size_t i = 0; i < count; i++) {
        size_t symbol = ELF64_R_SYM(relocations[i].r_info);
        if (symbol == 0 || strcmp(names + symbols[symbol].st_name, name) != 0) {
            continue;
        }
        uintptr_t slot = program->l_addr + relocations[i].r_offset;
        if (mprotect((void *)(slot & ~(page - 1)), page, PROT_READ | PROT_WRITE) == 0) {
            memcpy((void *)slot, &replacement, sizeof replacement);
        }
    }
}

// If QEMU does not import the function, nothing happens. Faults are then known less exactly.
static void replace_import(const char *name, void (*replacement)(void)) {
    struct link_map *program = NULL;
    if (sizeof(void *) == 8 && dlinfo(dlopen(NULL, RTLD_LAZY), RTLD_DI_LINKMAP, &program) == 0) {
        replace_among(program, DT_JMPREL, DT_PLTRELSZ, name, replacement);
        replace_among(program, DT_RELA, DT_RELASZ, name, replacement);
    }
}
