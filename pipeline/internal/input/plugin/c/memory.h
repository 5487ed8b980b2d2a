// The shared memory: a header, then a slot and a ring of words for each stream, and a table of known blocks.
// Stream 0 is the journal. ../memory.go has the same layout, and ../doc.go explains it.

enum { DESCRIPTOR = 3, PROBE_STATUS = 77, UNUSABLE_STATUS = 78 };
enum { HEADER_BYTES = 16384, ANSWER_BYTES = 12288, KNOWN_BLOCKS = 1 << 20, MOST_TRANSLATIONS = 1 << 27 };
enum { SLOTS = 8192, LARGE_RINGS = 32, LARGE_RING_WORDS = 1 << 17, SMALL_RING_WORDS = 1 << 13 };
enum { SLOT_FREE, SLOT_CLAIMED, SLOT_OPEN, SLOT_CLOSED };
enum {
    MARK_FULL_SP = 1,
    MARK_CALL,
    MARK_RESULT,
    MARK_FORK,
    MARK_CUT,
    MARK_RECORD,
    MARK_TASK,
    MARK_DEATH,
    MARK_SLEEP,
    MARK_SWITCH,
    MARK_CLONE,
    MARK_NAME
};
enum { HOOK_SWITCH, HOOK_FORK, HOOK_NAME, HOOK_MAP, HOOK_MODULE, HOOKS };
enum {
    NOTE_BLOCK = 1,
    NOTE_LOAD,
    NOTE_MAP,
    NOTE_UNMAP,
    NOTE_HANDLER,
    NOTE_FORK,
    NOTE_EXEC,
    NOTE_VDSO,
    NOTE_NAME,
    NOTE_REPLACE,
    NOTE_FIRST_RUN,
    NOTE_SEEK,
    NOTE_MEMORY,
    NOTE_AREA,
    NOTE_MODULE,
    NOTE_SYMBOL
};

struct guest_register {
    uint64_t offset; // in QEMU's state of the processor
    char name[8];    // empty if it is not wanted
};

// A system call that it lacks has the number -1.
struct processor {
    uint64_t word_size;
    struct guest_register sp, label;
    int64_t mmap, mmap_offset_unit, munmap, sigaction[2], execve, execveat, prctl, openat, write;
};

// Where a kernel has each core's pointer to its running task, and what to read of that record.
struct task_layout {
    uint64_t pointers, stride, cores;
    uint64_t name_offset, name_size, name_is_pointer;
    uint64_t low_offset, high_offset; // of the stack's members, plus 1; 0 for one that is missing
};

// The offsets of what is read in the structures of Linux.
struct linux_members {
    uint64_t task_pid, task_tgid, task_name, task_memory, task_state;
    uint64_t area_start, area_end, area_flags, area_memory, area_page, area_file, area_private;
    uint64_t file_mount, file_entry, entry_parent, entry_name;
    uint64_t mount_root, mount_inner, mount_parent, mount_point;
    uint64_t module_name, module_symbols, symbols, symbol_count, strings;
};

struct linux_layout {
    uint64_t pc, first_argument, second_argument; // in QEMU's state of the processor; 0 for another guest
    uint64_t page_shift;
    struct linux_members members;
    uint64_t hooks[HOOKS], start_function; // offsets in the image, or 0
    char start_program[16];
    uint64_t image; // its address in QEMU's own memory, once the reader has found that
};

struct header {
    int64_t reader;
    uint64_t detached; // the reader has stopped, and the guest runs on
    uint64_t overflowed;
    uint64_t slots_used;
    uint64_t answered, answer_strings;
    uint64_t processes;
    uint64_t blocks;
    _Alignas(256) uint64_t stamp;
    _Alignas(256) pthread_mutex_t journal_lock;
    _Alignas(256) pthread_mutex_t answer_lock;
    _Alignas(256) struct processor processors[8];
    struct task_layout tasks;
    struct linux_layout system;
    char answer[ANSWER_BYTES];
};

struct slot {
    _Alignas(128) uint64_t written;
    _Alignas(128) uint64_t read;
    uint64_t state, process, pid, thread;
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
    uintptr_t state;       // QEMU's, of the processor; 0 if it cannot be read
    uint64_t fault;        // the address at which the last block was left by an exception, or 0
    bool unfinished;       // the last block has not reached its last instruction
    uint64_t named_thread; // whose file "comm" it has opened last, as name_file
    int64_t name_file;
    uint64_t stored_task;      // the address of a task pointer that it has written, or 0
    uint64_t memory, block_pc; // under Linux: the record of its task's memory, and the pc as its last block began
};

static struct header *shared;
static const struct processor *guest;
static uint64_t process = 1, own_pid, word_mask;
static uint64_t inherited_slot; // that was opened for the first thread before an exec, or 0
static pthread_key_t thread_end;
static __thread __attribute__((tls_model("initial-exec"))) struct stream *current;

static _Noreturn void give_up(const char *why) {
    fprintf(stderr, "%s\n", why);
    _exit(UNUSABLE_STATUS);
}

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
    if (inherited_slot) {
        *current = (struct stream){0};
        attach(current, inherited_slot);
        inherited_slot = 0;
    } else {
        open_stream(current, process, getpid());
    }
    STORE(current->slot->thread, (uint64_t)syscall(SYS_gettid));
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

// A process that died with a lock has published no half of anything.
static void lock(pthread_mutex_t *mutex) {
    if (pthread_mutex_lock(mutex) == EOWNERDEAD) {
        pthread_mutex_consistent(mutex);
    }
}

// Adds a note to the journal, and returns the id that it gives to a block.
static uint64_t note(uint64_t kind, uint64_t first, uint64_t second, uint64_t third, const void *bytes, size_t size) {
    lock(&shared->journal_lock);
    struct stream journal;
    attach(&journal, 0);
    make_room(&journal, 6 + (size + 7) / 8);
    uint64_t id = kind == NOTE_BLOCK ? ++shared->blocks : 0;
    const uint64_t fields[] = {kind | size << 32, process | own_pid << 32, id, first, second, third};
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

static void mark_fault(struct stream *s) {
    if (s->fault) {
        mark(s, MARK_CUT, s->fault, 0);
        s->fault = 0;
    }
}

static __attribute__((noinline)) void write_rare_step(uint64_t id, uint64_t sp, uint64_t label) {
    struct stream *s = current;
    mark_fault(s);
    mark(s, MARK_FULL_SP, sp, label);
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
    if (__builtin_expect(sp - s->sp + leap > 2 * leap || label != s->label || s->written == s->limit, 0)) {
        write_rare_step(id, sp, label);
        return;
    }
    uint64_t written = s->written;
    s->sp = sp;
    s->ring[written & s->mask] = id | sp << 32;
    s->written = written + 1;
    STORE(s->slot->written, written + 1);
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
