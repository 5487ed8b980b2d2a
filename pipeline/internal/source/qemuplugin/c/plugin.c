// A plugin for QEMU 7.2 to 10.x. It writes each block that runs, with the stack pointer, to memory that it shares
// with emutrace. It knows nothing about stacks, and what it knows of the guest it reads from that memory.
// ../memory.go has the same layout, and docs/formats.md explains it.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

#define EXPORTED __attribute__((visibility("default")))
#define OPTIONAL __attribute__((weak))
#define LOAD(field) __atomic_load_n(&(field), __ATOMIC_ACQUIRE)
#define STORE(field, value) __atomic_store_n(&(field), (value), __ATOMIC_RELEASE)
#define NEXT(counter) __atomic_add_fetch(&(counter), 1, __ATOMIC_ACQ_REL)

// The part of QEMU's interface that is used.

typedef uint64_t plugin_id;
struct qemu_block;
struct qemu_instruction;
struct qemu_info {
    const char *target;
    int oldest_version, version;
    bool is_system;
};
struct qemu_register {
    void *handle;
    const char *name, *feature;
};
struct glib_array {
    void *data;
    unsigned length;
};
enum { READS_NO_REGISTERS, READS_REGISTERS };
enum { ON_STORES = 2 };

typedef void on_block_fn(unsigned cpu, void *data);
typedef void on_call_fn(plugin_id, unsigned cpu, int64_t number, uint64_t, uint64_t, uint64_t, uint64_t, uint64_t,
                        uint64_t, uint64_t, uint64_t);
void qemu_plugin_register_vcpu_tb_trans_cb(plugin_id, void (*)(plugin_id, struct qemu_block *));
void qemu_plugin_register_vcpu_tb_exec_cb(struct qemu_block *, on_block_fn *, int flags, void *data);
void qemu_plugin_register_vcpu_insn_exec_cb(struct qemu_instruction *, on_block_fn *, int flags, void *data);
void qemu_plugin_register_vcpu_mem_cb(struct qemu_instruction *, void (*)(unsigned, uint32_t, uint64_t, void *),
                                      int flags, int accesses, void *data);
void qemu_plugin_register_vcpu_syscall_cb(plugin_id, on_call_fn *);
void qemu_plugin_register_vcpu_syscall_ret_cb(plugin_id, void (*)(plugin_id, unsigned, int64_t, int64_t));
size_t qemu_plugin_tb_n_insns(const struct qemu_block *);
struct qemu_instruction *qemu_plugin_tb_get_insn(const struct qemu_block *, size_t index);
uint64_t qemu_plugin_insn_vaddr(const struct qemu_instruction *);
size_t qemu_plugin_insn_size(const struct qemu_instruction *);
void *qemu_plugin_insn_haddr(const struct qemu_instruction *);
// Before version 3 this takes only the instruction, and returns its bytes.
const void *qemu_plugin_insn_data(const struct qemu_instruction *, void *buffer, size_t size);
OPTIONAL uint64_t qemu_plugin_start_code(void);
OPTIONAL uint64_t qemu_plugin_end_code(void);
OPTIONAL uint64_t qemu_plugin_entry_code(void);
OPTIONAL struct glib_array *qemu_plugin_get_registers(void);
OPTIONAL int qemu_plugin_read_register(void *handle, struct glib_array *bytes);
OPTIONAL bool qemu_plugin_read_memory_vaddr(uint64_t address, struct glib_array *bytes, size_t size);
// Before 9.2 the interface cannot read memory. A QEMU that loads modules exports these, as Debian's does.
OPTIONAL void *qemu_get_cpu(int index);
OPTIONAL int cpu_memory_rw_debug(void *cpu, uint64_t address, void *buffer, size_t size, bool writes);
OPTIONAL struct glib_array *g_byte_array_new(void);

// The shared memory: a header, then a slot and a ring of words for each stream. Stream 0 is the journal.

enum { DESCRIPTOR = 3, PROBE_STATUS = 77, UNUSABLE_STATUS = 78 };
enum { HEADER_BYTES = 4096, SLOTS = 8192, LARGE_RINGS = 32, LARGE_RING_WORDS = 1 << 17, SMALL_RING_WORDS = 1 << 13 };
enum { SLOT_FREE, SLOT_CLAIMED, SLOT_OPEN, SLOT_CLOSED };
enum { MARK_LEAP = 1, MARK_CALL, MARK_RESULT, MARK_FORK, MARK_CUT, MARK_RECORD, MARK_TASK };
enum { NOTE_BLOCK = 1, NOTE_LOAD, NOTE_MAP, NOTE_UNMAP, NOTE_HANDLER, NOTE_FORK, NOTE_EXEC, NOTE_VDSO };

struct guest_register {
    uint64_t offset; // in QEMU's state of the processor
    char name[8];    // empty if it is not wanted
};

struct header {
    // The reader sets these before QEMU starts. A system call that the guest lacks has the number -1.
    uint64_t word_size;
    struct guest_register sp, label;
    int64_t mmap, mmap_offset_unit, munmap, sigaction[2], execve, execveat;
    int64_t reader;
    uint64_t task_pointers, task_pointers_size; // where firmware keeps each core's running task

    uint64_t detached; // the reader has stopped, and the guest runs on
    uint64_t overflowed;
    uint64_t slots_used;
    uint64_t processes;
    uint64_t blocks;
    _Alignas(256) uint64_t stamp;
    _Alignas(256) pthread_mutex_t journal_lock;
};

struct slot {
    _Alignas(128) uint64_t written;
    _Alignas(128) uint64_t read;
    uint64_t state, process, pid;
};

// The writing end of a stream.
struct stream {
    uint64_t *ring;
    uint64_t mask, written;
    uint64_t limit; // how far it may write without looking at the reader
    uint64_t sp, label;
    struct slot *slot;
    uint64_t arguments[6]; // of the system call in progress
    void *sp_handle, *label_handle;
    struct glib_array *value;
    bool unfinished;      // the last block has not reached its last instruction
    uint64_t stored_task; // the address of a task pointer that it has written, or 0
};

EXPORTED int qemu_plugin_version = 1;

static struct header *shared;
static uint64_t process = 1, word_mask, sp_offset, label_offset;
static uintptr_t guest_base;
static int interface_version;
static bool is_system, probing, checked, state_is_readable;
static pthread_key_t thread_end;
static __thread __attribute__((tls_model("initial-exec"))) struct stream *current;
static __thread struct stream child;
static __thread uint64_t child_process;

// QEMU reads the version after it has loaded this file, and no one number suits all.
__attribute__((constructor)) static void choose_version(void) {
    if (dlsym(RTLD_DEFAULT, "qemu_plugin_scoreboard_new")) {
        qemu_plugin_version = 2;
    }
}

static _Noreturn void give_up(const char *why) {
    fprintf(stderr, "%s\n", why);
    _exit(UNUSABLE_STATUS);
}

// Streams

static struct slot *slot_at(uint64_t index) { return (struct slot *)((char *)shared + HEADER_BYTES) + index; }

static void attach(struct stream *s, uint64_t index) {
    uint64_t large = index < LARGE_RINGS ? index : LARGE_RINGS;
    s->ring = (uint64_t *)slot_at(SLOTS) + large * LARGE_RING_WORDS + (index - large) * SMALL_RING_WORDS;
    s->mask = (index < LARGE_RINGS ? LARGE_RING_WORDS : SMALL_RING_WORDS) - 1;
    s->slot = slot_at(index);
    s->written = s->slot->written;
    s->limit = s->written;
}

static void end_if_reader_died(void) {
    if (kill((pid_t)shared->reader, 0) != 0 && errno == ESRCH && !LOAD(shared->detached)) {
        _exit(UNUSABLE_STATUS);
    }
}

static void wait_for_reader(void) {
    int guest_errno = errno;
    end_if_reader_died();
    usleep(100);
    errno = guest_errno;
}

// Takes the lowest free slot. If none comes free, recording ends and the last slot takes what is still written.
static void open_stream(struct stream *s, uint64_t of_process, pid_t pid) {
    enum { PATIENCE = 20000 };
    uint64_t index = 1;
    for (int waits = 0; !LOAD(shared->detached); index++) {
        if (index == SLOTS - 1) {
            if (++waits == PATIENCE) {
                STORE(shared->overflowed, 1);
            }
            wait_for_reader();
            index = 1;
        }
        uint64_t expected = SLOT_FREE;
        if (__atomic_compare_exchange_n(&slot_at(index)->state, &expected, SLOT_CLAIMED, false, __ATOMIC_ACQ_REL,
                                        __ATOMIC_ACQUIRE)) {
            break;
        }
    }
    *s = (struct stream){0};
    attach(s, LOAD(shared->detached) ? SLOTS - 1 : index);
    s->slot->process = of_process;
    s->slot->pid = (uint64_t)pid;
    uint64_t used = LOAD(shared->slots_used);
    while (used <= index) {
        __atomic_compare_exchange_n(&shared->slots_used, &used, index + 1, false, __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE);
    }
    STORE(s->slot->state, SLOT_OPEN);
}

static void close_stream(void *stream) {
    struct stream *s = stream;
    STORE(s->slot->state, SLOT_CLOSED);
    current = NULL;
    free(s);
}

static __attribute__((noinline)) struct stream *begin_thread(void) {
    current = malloc(sizeof *current);
    if (!current) {
        give_up("emutrace's plugin is out of memory");
    }
    open_stream(current, process, getpid());
    pthread_setspecific(thread_end, current);
    return current;
}

static void make_room(struct stream *s, uint64_t words) {
    while (s->written + words > s->limit) {
        s->limit = (LOAD(shared->detached) ? s->written : LOAD(s->slot->read)) + s->mask + 1;
        if (s->written + words > s->limit) {
            wait_for_reader();
        }
    }
}

static inline void put(struct stream *s, uint64_t word) { s->ring[s->written++ & s->mask] = word; }

// A mark's stamp orders it among those of all streams.
static void mark(struct stream *s, uint64_t kind, uint64_t first, uint64_t second) {
    make_room(s, 4);
    put(s, kind << 32);
    put(s, NEXT(shared->stamp));
    put(s, first);
    put(s, second);
    STORE(s->slot->written, s->written);
}

// Adds a note to the journal, and returns the id that it gives to a block.
static uint64_t note(uint64_t kind, uint64_t first, uint64_t second, uint64_t third, const void *bytes, size_t size) {
    // A process that died with the lock has published no half of a note.
    if (pthread_mutex_lock(&shared->journal_lock) == EOWNERDEAD) {
        pthread_mutex_consistent(&shared->journal_lock);
    }
    struct stream journal;
    attach(&journal, 0);
    make_room(&journal, 6 + (size + 7) / 8);
    uint64_t id = kind == NOTE_BLOCK ? ++shared->blocks : 0;
    const uint64_t fields[] = {kind | size << 32, process, id, first, second, third};
    for (size_t i = 0; i < sizeof fields / sizeof *fields; i++) {
        put(&journal, fields[i]);
    }
    for (size_t done = 0; done < size; done += 8) {
        uint64_t word = 0;
        memcpy(&word, (const char *)bytes + done, size - done < 8 ? size - done : 8);
        put(&journal, word);
    }
    STORE(journal.slot->written, journal.written);
    pthread_mutex_unlock(&shared->journal_lock);
    return id;
}

// Blocks

static __attribute__((noinline)) void write_rare_step(uint64_t id, uint64_t sp, uint64_t label) {
    struct stream *s = current ? current : begin_thread();
    mark(s, MARK_LEAP, sp, label);
    s->sp = sp;
    s->label = label;
    make_room(s, 1);
    put(s, id | sp << 32);
    STORE(s->slot->written, s->written);
}

// A step has the low half of the stack pointer. A mark comes first if that has leapt, the label has changed,
// or the room that the stream knew of is used up.
static inline void write_step(uint64_t id, uint64_t sp, uint64_t label) {
    const uint64_t leap = 1024;
    struct stream *s = current;
    if (__builtin_expect(!s || sp - s->sp + leap > 2 * leap || label != s->label || s->written == s->limit, 0)) {
        write_rare_step(id, sp, label);
        return;
    }
    uint64_t written = s->written;
    s->sp = sp;
    s->ring[written & s->mask] = id | sp << 32;
    s->written = written + 1;
    STORE(s->slot->written, written + 1);
}

// Returns how much could be read. Unlike memcpy, it survives a bad address.
static size_t read_safely(void *to, uintptr_t from, size_t size) {
    size_t in_page = 4096 - from % 4096;
    size_t first = size < in_page ? size : in_page;
    struct iovec local = {to, size};
    struct iovec remote[] = {{(void *)from, first}, {(void *)(from + first), size - first}};
    int guest_errno = errno;
    ssize_t got = process_vm_readv(getpid(), &local, 1, remote, 2, 0);
    errno = guest_errno;
    return got < 0 ? 0 : (size_t)got;
}

static uint64_t word_at(uintptr_t address) {
    uint64_t word = 0;
    read_safely(&word, address, shared->word_size);
    return word;
}

static void *find_register(const char *name) {
    const struct glib_array *all = qemu_plugin_get_registers();
    const struct qemu_register *registers = all->data;
    for (unsigned i = 0; i < all->length; i++) {
        if (strcmp(registers[i].name, name) == 0) {
            return registers[i].handle;
        }
    }
    give_up("this QEMU does not show the stack pointer to plugins");
}

static uint64_t read_register(struct stream *s, void *handle) {
    uint64_t value = 0;
    s->value->length = 0;
    qemu_plugin_read_register(handle, s->value);
    memcpy(&value, s->value->data, shared->word_size);
    return value;
}

// The way to registers that QEMU offers from 9.0 on. It makes recording about three times as slow.
static void write_step_by_interface(uint64_t id) {
    struct stream *s = current ? current : begin_thread();
    if (!s->value) {
        s->value = g_byte_array_new();
        s->sp_handle = find_register(shared->sp.name);
        s->label_handle = shared->label.name[0] ? find_register(shared->label.name) : NULL;
    }
    write_step(id, read_register(s, s->sp_handle), shared->label.name[0] ? read_register(s, s->label_handle) : 0);
}

// A program begins with its stack pointer at argc, which that many pointers and a null follow.
static bool points_at_arguments(uint64_t sp) {
    uint64_t count = word_at(guest_base + sp);
    uintptr_t last = guest_base + sp + count * shared->word_size;
    return count > 0 && count < 1 << 24 && word_at(last) > sp && word_at(last + shared->word_size) == 0;
}

// The auxiliary vector follows argc, the arguments and the environment on a program's first stack.
static uint64_t find_vdso(uint64_t sp) {
    enum { GUEST_AT_SYSINFO_EHDR = 33 };
    const uint64_t word = shared->word_size;
    uintptr_t at = guest_base + sp + (word_at(guest_base + sp) + 2) * word;
    while (word_at(at) != 0) {
        at += word;
    }
    for (at += word; word_at(at) != 0; at += 2 * word) {
        if (word_at(at) == GUEST_AT_SYSINFO_EHDR) {
            return word_at(at + word);
        }
    }
    return 0;
}

static void note_vdso(uint64_t sp) {
    enum { PAGE = 4096 };
    static char image[4 * PAGE];
    uint64_t address = find_vdso(sp);
    size_t size = 0;
    while (address && size < sizeof image && read_safely(image + size, guest_base + address + size, PAGE) == PAGE) {
        size += PAGE;
    }
    if (size > 0) {
        note(NOTE_VDSO, address, 0, 0, image, size);
    }
}

static __attribute__((noinline)) void write_unchecked_step(uint64_t id, uintptr_t state) {
    bool is_first = !checked;
    if (!checked) {
        checked = true;
        state_is_readable = !getenv("EMUTRACE_REGISTER_INTERFACE") && points_at_arguments(word_at(state + sp_offset));
        if (!state_is_readable && !qemu_plugin_read_register) {
            give_up("this QEMU does not show the stack pointer to plugins");
        }
    }
    if (state_is_readable) {
        write_step(id, word_at(state + sp_offset), shared->label.name[0] ? word_at(state + label_offset) : 0);
    } else {
        write_step_by_interface(id);
    }
    if (probing) {
        _exit(PROBE_STATUS);
    }
    if (is_first) {
        note_vdso(current->sp);
    }
}

// QEMU's generated code keeps the address of the guest's registers in one host register, and they are all up to date
// when a block begins. No version promises that, so the first block checks it.
static inline __attribute__((always_inline)) uintptr_t processor_state(void) {
    uintptr_t state = 0;
#if defined(__x86_64__)
    state = *(uintptr_t *)__builtin_frame_address(0); // the caller's rbp
#elif defined(__aarch64__)
    __asm__ volatile("mov %0, x19" : "=r"(state));
#endif
    return state;
}

static void on_block(unsigned cpu, void *id) {
    (void)cpu;
    uintptr_t state = processor_state();
    if (__builtin_expect(!state_is_readable, 0)) {
        write_unchecked_step((uintptr_t)id, state);
        return;
    }
    uint64_t sp, label = 0;
    memcpy(&sp, (const void *)(state + sp_offset), sizeof sp);
    if (label_offset) {
        memcpy(&label, (const void *)(state + label_offset), sizeof label);
    }
    write_step((uintptr_t)id, sp & word_mask, label & word_mask);
}

// Boards

enum { MOST_CORES = 256 };
static struct stream cores[MOST_CORES];
static uint64_t first_address;

static bool read_guest(unsigned cpu, uint64_t address, void *to, size_t size) {
    if (!qemu_plugin_read_memory_vaddr) {
        return qemu_get_cpu && cpu_memory_rw_debug &&
               cpu_memory_rw_debug(qemu_get_cpu((int)cpu), address, to, size, false) == 0;
    }
    static __thread struct glib_array *bytes;
    bytes = bytes ? bytes : g_byte_array_new();
    return qemu_plugin_read_memory_vaddr(address, bytes, size) && memcpy(to, bytes->data, size);
}

static void write_task(struct stream *s, unsigned cpu) {
    enum { RECORD_WORDS = 48 };
    uint64_t record = 0;
    bool readable = read_guest(cpu, s->stored_task, &record, shared->word_size);
    for (size_t i = 0; i < RECORD_WORDS && readable && record != 0; i += 2) {
        uint64_t words[2] = {0};
        readable = read_guest(cpu, record + 8 * i, words, sizeof words);
        mark(s, MARK_RECORD, words[0], words[1]);
    }
    mark(s, MARK_TASK, (s->stored_task - shared->task_pointers) / shared->word_size, 0);
    s->stored_task = 0;
}

// Nothing is known of the stack pointer at reset, but the state must hold the address of the first block.
static bool holds_first_address(uintptr_t state) {
    uint32_t words[8192];
    size_t count = read_safely(words, state, sizeof words) / sizeof *words;
    for (size_t i = 0; i < count; i++) {
        if (words[i] == (uint32_t)first_address) {
            return true;
        }
    }
    return false;
}

static void check_state(uintptr_t state) {
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    pthread_mutex_lock(&lock);
    if (!checked) {
        state_is_readable = !getenv("EMUTRACE_REGISTER_INTERFACE") && holds_first_address(state);
        checked = true;
    }
    pthread_mutex_unlock(&lock);
}

static __attribute__((noinline)) void prepare_core(struct stream *s, unsigned cpu, uintptr_t state) {
    if (!s->slot) {
        check_state(state);
        open_stream(s, cpu, getpid());
    }
    // Cores may take turns on one thread. A mark puts each turn in order.
    if (s != current) {
        current = s;
        s->limit = s->written;
    }
    if (s->unfinished) {
        mark(s, MARK_CUT, 0, 0);
    }
    if (s->stored_task) {
        write_task(s, cpu);
    }
}

static void on_core_block(unsigned cpu, void *id) {
    uintptr_t state = processor_state();
    struct stream *s = &cores[cpu % MOST_CORES];
    if (__builtin_expect(s != current || s->unfinished || s->stored_task, 0)) {
        prepare_core(s, cpu, state);
    }
    s->unfinished = true;
    uint64_t sp = 0;
    if (state_is_readable) {
        memcpy(&sp, (const void *)(state + sp_offset), sizeof sp);
    } else if (qemu_plugin_read_register) {
        write_step_by_interface((uintptr_t)id);
        return;
    }
    write_step((uintptr_t)id, sp & word_mask, 0);
}

static void on_last_instruction(unsigned cpu, void *unused) {
    (void)unused;
    cores[cpu % MOST_CORES].unfinished = false;
}

static void on_store(unsigned cpu, uint32_t kind, uint64_t address, void *unused) {
    (void)kind, (void)unused;
    if ((address & word_mask) - shared->task_pointers < shared->task_pointers_size) {
        cores[cpu % MOST_CORES].stored_task = address & word_mask;
    }
}

static void watch_board(struct qemu_block *block, size_t count) {
    qemu_plugin_register_vcpu_insn_exec_cb(qemu_plugin_tb_get_insn(block, count - 1), on_last_instruction,
                                           READS_NO_REGISTERS, NULL);
    for (size_t i = 0; i < count && shared->task_pointers_size > 0; i++) {
        qemu_plugin_register_vcpu_mem_cb(qemu_plugin_tb_get_insn(block, i), on_store, READS_NO_REGISTERS, ON_STORES,
                                         NULL);
    }
}

// Translation

static void on_translation(plugin_id plugin, struct qemu_block *block) {
    enum { LONGEST_INSTRUCTION = 16, MOST_INSTRUCTIONS = 512 };
    (void)plugin;
    const struct qemu_instruction *first = qemu_plugin_tb_get_insn(block, 0);
    uint64_t address = qemu_plugin_insn_vaddr(first);
    if (!checked && is_system) {
        first_address = first_address ? first_address : address;
    } else if (!checked) {
        guest_base = (uintptr_t)qemu_plugin_insn_haddr(first) - address;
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
    uint64_t id = note(NOTE_BLOCK, address, count, qemu_plugin_insn_size(first), code, size);
    int flags = state_is_readable ? READS_NO_REGISTERS : READS_REGISTERS;
    qemu_plugin_register_vcpu_tb_exec_cb(block, is_system ? on_core_block : on_block, flags, (void *)(uintptr_t)id);
    if (is_system) {
        watch_board(block, count);
    }
}

// System calls and forks

static void on_call(plugin_id plugin, unsigned cpu, int64_t number, uint64_t a, uint64_t b, uint64_t c, uint64_t d,
                    uint64_t e, uint64_t f, uint64_t g, uint64_t h) {
    (void)plugin, (void)cpu, (void)g, (void)h;
    const uint64_t arguments[] = {a & word_mask, b & word_mask, c, d, e, f & word_mask};
    memcpy(current->arguments, arguments, sizeof arguments);
    if (number == shared->munmap) {
        note(NOTE_UNMAP, arguments[0], arguments[1], 0, NULL, 0);
    } else if ((number == shared->sigaction[0] || number == shared->sigaction[1]) && arguments[1] != 0) {
        note(NOTE_HANDLER, word_at(guest_base + arguments[1]), 0, 0, NULL, 0);
    } else if (number == shared->execve || number == shared->execveat) {
        char path[4096];
        size_t size = read_safely(path, guest_base + arguments[number == shared->execveat], sizeof path);
        note(NOTE_EXEC, 0, 0, 0, path, strnlen(path, size));
    }
    mark(current, MARK_CALL, (uint64_t)number, 0);
}

static void note_mapping(uint64_t start, const uint64_t *arguments) {
    enum { GUEST_EXECUTABLE = 4, GUEST_ANONYMOUS = 0x20 };
    if (!(arguments[2] & GUEST_EXECUTABLE)) {
        return;
    }
    char link[32], path[4096];
    snprintf(link, sizeof link, "/proc/self/fd/%d", (int)arguments[4]);
    ssize_t size = arguments[3] & GUEST_ANONYMOUS ? 0 : readlink(link, path, sizeof path);
    note(NOTE_MAP, start, arguments[1], arguments[5] * shared->mmap_offset_unit, path, size < 0 ? 0 : (size_t)size);
}

static void on_result(plugin_id plugin, unsigned cpu, int64_t number, int64_t result) {
    (void)plugin, (void)cpu;
    if (word_mask == UINT32_MAX) {
        result = (int32_t)result;
    }
    bool failed = result < 0 && result > -4096;
    if (number == shared->mmap && !failed) {
        note_mapping((uint64_t)result & word_mask, current->arguments);
    }
    if (child.slot && failed) {
        STORE(child.slot->state, SLOT_CLOSED);
    }
    child.slot = NULL;
    mark(current, MARK_RESULT, (uint64_t)number, (uint64_t)result);
}

// The parent opens the child's stream, so that the reader knows of it even if the parent ends at once.
static void before_fork(void) {
    if (current) {
        child_process = NEXT(shared->processes);
        note(NOTE_FORK, child_process, 0, 0, NULL, 0);
        mark(current, MARK_FORK, child_process, 0);
        open_stream(&child, child_process, 0);
    }
}

static void *watch_reader(void *unused) {
    while (!LOAD(shared->detached)) {
        end_if_reader_died();
        usleep(100000);
    }
    return unused;
}

// The kernel ends only the first process with the reader, and a child that sleeps never finds its ring full.
static void start_watching_reader(void) {
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before); // signals are for the guest's threads
    pthread_t watcher;
    if (pthread_create(&watcher, NULL, watch_reader, NULL) == 0) {
        pthread_detach(watcher);
    }
    pthread_sigmask(SIG_SETMASK, &before, NULL);
}

static void in_child(void) {
    if (current) {
        start_watching_reader();
        process = child_process;
        *current = child;
        child.slot = NULL;
        STORE(current->slot->pid, (uint64_t)getpid());
    }
}

EXPORTED int qemu_plugin_install(plugin_id plugin, const struct qemu_info *info, int count, char **options) {
    if (!qemu_plugin_start_code || !qemu_plugin_end_code || !qemu_plugin_entry_code) {
        give_up("this QEMU is older than 7.2");
    }
    struct stat file;
    shared = fstat(DESCRIPTOR, &file) == 0
                 ? mmap(NULL, (size_t)file.st_size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_NORESERVE, DESCRIPTOR, 0)
                 : MAP_FAILED;
    if (shared == MAP_FAILED) {
        give_up("the plugin cannot map the memory that it shares with emutrace");
    }
    close(DESCRIPTOR);
    probing = count > 0 && strcmp(options[0], "probe=on") == 0;
    interface_version = info->version;
    word_mask = shared->word_size == 4 ? UINT32_MAX : UINT64_MAX;
    sp_offset = shared->sp.offset;
    label_offset = shared->label.offset;
    shared->processes = process;

    pthread_mutexattr_t attributes;
    pthread_mutexattr_init(&attributes);
    pthread_mutexattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED);
    pthread_mutexattr_setrobust(&attributes, PTHREAD_MUTEX_ROBUST);
    pthread_mutex_init(&shared->journal_lock, &attributes);
    qemu_plugin_register_vcpu_tb_trans_cb(plugin, on_translation);

    is_system = info->is_system;
    if (is_system && probing) {
        _exit(PROBE_STATUS);
    }
    if (is_system) {
        // This QEMU keeps wide registers, also for a 32-bit processor.
        sp_offset = strcmp(info->target, "riscv64") == 0 ? sp_offset * 8 / shared->word_size : sp_offset;
        return 0;
    }
    pthread_key_create(&thread_end, close_stream);
    pthread_atfork(before_fork, NULL, in_child);
    qemu_plugin_register_vcpu_syscall_cb(plugin, on_call);
    qemu_plugin_register_vcpu_syscall_ret_cb(plugin, on_result);
    return 0;
}
