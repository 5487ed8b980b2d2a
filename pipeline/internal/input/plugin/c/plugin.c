// A plugin for QEMU 7.2 to 11.1. It writes each block that runs, with the stack pointer, to memory that it shares
// with emutrace. It knows nothing about stacks, and what it knows of the guest it reads from that memory.
#define _GNU_SOURCE
#undef _FORTIFY_SOURCE // its siglongjmp refuses the jumps between the stacks of QEMU's coroutines
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#define EXPORTED __attribute__((visibility("default")))
#define LOAD(field) __atomic_load_n(&(field), __ATOMIC_ACQUIRE)
#define STORE(field, value) __atomic_store_n(&(field), (value), __ATOMIC_RELEASE)
#define NEXT(counter) __atomic_add_fetch(&(counter), 1, __ATOMIC_ACQ_REL)

// These are parts of this file, and each builds on those before it.
// clang-format off
#include "imports.h"
#include "qemu.h"
#include "memory.h"
#include "registers.h"
#include "exec.h"
#include "program.h"
#include "board.h"
#include "system.h"
// clang-format on

EXPORTED int qemu_plugin_version = 1;

static uint64_t *known_blocks;
static int interface_version;
static bool is_system;

// QEMU reads the version after it has loaded this file and before it gives the options, and no one number suits all.
// Nothing that it exports tells 11.1 from 11.0, so the reader says that on its command line.
__attribute__((constructor)) static void choose_version(void) {
    if (dlsym(RTLD_DEFAULT, "qemu_plugin_scoreboard_new")) {
        qemu_plugin_version = 2;
    }
    FILE *line = fopen("/proc/self/cmdline", "re");
    char *word = NULL;
    size_t room = 0;
    while (line && getdelim(&word, &room, 0, line) > 0 && strcmp(word, "--") != 0) {
        if (strstr(word, ",interface=7,processor=")) {
            qemu_plugin_version = VERSION_WITHOUT_IDS;
        }
    }
    free(word);
    if (line) {
        (void)fclose(line);
    }
}

// Returns a block's id, and notes the block unless a process with the same layout has. An entry of the table has an id
// below the part of its hash that its place does not give.
static uint64_t note_block(uint64_t address, size_t count, size_t first_size, const char *code, size_t size) {
    enum { ID_BITS = 23, PROBES = 16 };
    const uint64_t id_mask = (1 << ID_BITS) - 1, fields[] = {address, count, first_size};
    uint64_t sum = hash(hash(LOAD(layout), fields, sizeof fields), code, size);
    uint64_t *place = NULL;
    for (uint64_t i = 0; i < PROBES && !place && !is_system; i++) {
        uint64_t *tried = &known_blocks[(sum + i) % KNOWN_BLOCKS], entry = LOAD(*tried);
        if (entry != 0 && (entry & ~id_mask) == (sum & ~id_mask)) {
            return entry & id_mask;
        }
        place = entry == 0 ? tried : NULL;
    }
    uint64_t id = note(NOTE_BLOCK, address, count, first_size, code, size);
    if (place && id <= id_mask) {
        STORE(*place, (sum & ~id_mask) | id);
    }
    return id;
}

static void on_translation(struct qemu_block *block) {
    enum { LONGEST_INSTRUCTION = 16, MOST_INSTRUCTIONS = 512 };
    const struct qemu_instruction *first = qemu_plugin_tb_get_insn(block, 0);
    uint64_t address = qemu_plugin_insn_vaddr(first);
    if (!checked) {
        first_address = first_address ? first_address : address;
    }
    if (!checked && !is_system) {
        guest_base = (uintptr_t)qemu_plugin_insn_haddr(first) - address;
        const uint64_t places[] = {qemu_plugin_start_code(), address};
        layout = hash(layout, places, sizeof places);
        note(NOTE_LOAD, qemu_plugin_start_code(), qemu_plugin_end_code(), qemu_plugin_entry_code(), NULL, 0);
    }
    char code[LONGEST_INSTRUCTION * (MOST_INSTRUCTIONS + 1)];
    size_t size = 0, count = qemu_plugin_tb_n_insns(block);
    for (size_t i = 0; i < count && i < MOST_INSTRUCTIONS; i++) {
        const struct qemu_instruction *instruction = qemu_plugin_tb_get_insn(block, i);
        size_t length = qemu_plugin_insn_size(instruction);
        // Near the end of a page QEMU looks ahead, and counts those bytes too.
        if (i + 1 < count) {
            length = qemu_plugin_insn_vaddr(qemu_plugin_tb_get_insn(block, i + 1)) - address - size;
        }
        if (length == 0 || length > sizeof code - size) {
            break;
        }
        const void *bytes = qemu_plugin_insn_data(instruction, code + size, length);
        if (interface_version < 3) {
            memcpy(code + size, bytes, length);
        }
        size += length;
    }
    if (shared->system.pc) {
        watch_system(block, count, code, size);
        return;
    }
    uint64_t id = note_block(address, count, qemu_plugin_insn_size(first), code, size);
    int flags = state_is_readable ? READS_NO_REGISTERS : READS_REGISTERS;
    qemu_plugin_register_vcpu_tb_exec_cb(block, is_system ? on_core_block : on_block, flags, (void *)(uintptr_t)id);
    if (is_system) {
        watch_board(block, count);
    }
}

// QEMU leaves a block by a long jump at every exception, once it has set the pc to the instruction that raised that.
static _Noreturn void on_long_jump(sigjmp_buf to, int value) {
    struct stream *s = current;
    if (s && shared->system.pc) {
        mark_exception(s, (uintptr_t)to);
    } else if (s && s->state && pc_offset && (!is_system || s->unfinished)) {
        memcpy(&s->fault, (const void *)(s->state + pc_offset), guest->word_size);
        // A program's system call comes this way too, and takes the fault back. Otherwise the next step marks it.
        s->limit = s->written;
        if (is_system && s->fault) {
            s->unfinished = false;
            mark_fault(s);
        }
    }
    // So it does at wfi. With no current stream, the next block looks at the clock.
    if (is_system && s) {
        may_have_slept = true;
        current = NULL;
    }
    siglongjmp(to, value);
}

// Before VERSION_WITHOUT_IDS, these callbacks get the plugin's id first.

static void on_translation_with_id(plugin_id plugin, struct qemu_block *block) {
    (void)plugin;
    on_translation(block);
}

static void on_call_with_id(plugin_id plugin, unsigned cpu, int64_t number, uint64_t a, uint64_t b, uint64_t c,
                            uint64_t d, uint64_t e, uint64_t f) {
    (void)plugin;
    on_call(cpu, number, a, b, c, d, e, f);
}

static void on_result_with_id(plugin_id plugin, unsigned cpu, int64_t number, int64_t result) {
    (void)plugin;
    on_result(cpu, number, result);
}

#define CALLBACK(name) (interface_version < VERSION_WITHOUT_IDS ? (callback)name##_with_id : (callback)name)

static void watch_translations(void) { qemu_plugin_register_vcpu_tb_trans_cb(own_id, CALLBACK(on_translation), NULL); }

// Returns the number that one of the plugin's options has.
static uint64_t option(char **options, int count, const char *name, uint64_t usual) {
    size_t length = strlen(name);
    for (int i = 0; i < count; i++) {
        if (strncmp(options[i], name, length) == 0 && options[i][length] == '=') {
            return strtoull(options[i] + length + 1, NULL, 10);
        }
    }
    return usual;
}

static void make_locks(void) {
    pthread_mutexattr_t attributes;
    pthread_mutexattr_init(&attributes);
    pthread_mutexattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED);
    pthread_mutexattr_setrobust(&attributes, PTHREAD_MUTEX_ROBUST);
    pthread_mutex_init(&shared->journal_lock, &attributes);
    pthread_mutex_init(&shared->answer_lock, &attributes);
}

EXPORTED int qemu_plugin_install(plugin_id plugin, const struct qemu_info *info, int count, char **options) {
    if (!qemu_plugin_start_code || !qemu_plugin_end_code || !qemu_plugin_entry_code) {
        give_up("this QEMU is older than 7.2");
    }
    int memory = (int)option(options, count, "memory", DESCRIPTOR);
    struct stat file;
    shared = fstat(memory, &file) == 0
                 ? mmap(NULL, (size_t)file.st_size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_NORESERVE, memory, 0)
                 : MAP_FAILED;
    if (shared == MAP_FAILED) {
        give_up("the plugin cannot map the memory that it shares with emutrace");
    }
    close(memory);
    known_blocks = (uint64_t *)((char *)shared + file.st_size) - KNOWN_BLOCKS;
    probing = option(options, count, "probe", 0);
    interface_version = info->version;
    guest = &shared->processors[option(options, count, "processor", 0)];
    word_mask = guest->word_size == 4 ? UINT32_MAX : UINT64_MAX;
    sp_offset = guest->sp.offset;
    label_offset = option(options, count, "labels", 0) ? guest->label.offset : 0;
    layout = option(options, count, "program", 0);
    own_pid = (uint64_t)getpid();
    note_ignored_signals();
    uint64_t slot = option(options, count, "slot", 0);
    if (slot != 0) {
        take_over(slot, option(options, count, "replaces", 0), option(options, count, "mask", 0));
    } else {
        shared->processes = process;
        make_locks();
    }
    own_id = plugin;
    watch_translations();

    replace_import("siglongjmp", (callback)on_long_jump);
    replace_import("__longjmp_chk", (callback)on_long_jump);

    is_system = info->is_system;
    if (shared->system.pc) {
        begin_system();
    }
    if (is_system && probing) {
        _exit(PROBE_STATUS);
    }
    if (is_system) {
        sp_offset = strcmp(info->target, "riscv64") == 0 ? wide_sp_offset() : sp_offset;
        return 0;
    }
    replace_import("kill", (callback)on_kill);
    pthread_key_create(&thread_end, close_stream);
    pthread_atfork(before_fork, NULL, in_child);
    qemu_plugin_register_vcpu_syscall_cb(plugin, CALLBACK(on_call), NULL);
    qemu_plugin_register_vcpu_syscall_ret_cb(plugin, CALLBACK(on_result), NULL);
    return 0;
}
