// Records a Linux program in user mode: its blocks, system calls and forks.

// layout is a hash of the program and of all that it has mapped. Processes that agree in it share their blocks.
static uint64_t layout;
static bool probing;
static __thread struct stream child;
static __thread uint64_t child_process;

static uint64_t hash(uint64_t seed, const void *bytes, size_t size) {
    const uint64_t odd = 0x9e3779b97f4a7c15;
    for (size_t i = 0; i < size; i++) {
        seed = (seed ^ ((const unsigned char *)bytes)[i]) * odd;
        seed ^= seed >> 29;
    }
    return seed;
}

// A program begins with its stack pointer at argc, which that many pointers and a null follow.
static bool points_at_arguments(uint64_t sp) {
    uint64_t count = word_at(guest_base + sp);
    uintptr_t last = guest_base + sp + count * guest->word_size;
    return count > 0 && count < 1 << 24 && word_at(last) > sp && word_at(last + guest->word_size) == 0;
}

// The auxiliary vector follows argc, the arguments and the environment on a program's first stack.
static uint64_t find_vdso(uint64_t sp) {
    enum { GUEST_AT_SYSINFO_EHDR = 33 };
    const uint64_t word = guest->word_size;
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
        sp_offset = points_at_arguments(word_at(state + sp_offset)) ? sp_offset : wide_sp_offset();
        state_is_readable = !getenv("EMUTRACE_REGISTER_INTERFACE") && points_at_arguments(word_at(state + sp_offset));
        if (!state_is_readable && !qemu_plugin_read_register) {
            give_up("this QEMU does not show the stack pointer to plugins");
        }
        if (state_is_readable) {
            find_pc(state);
        }
    }
    if (!current) {
        begin_thread();
    }
    if (state_is_readable) {
        current->state = state;
        write_step(id, word_at(state + sp_offset), label_offset ? word_at(state + label_offset) : 0);
    } else {
        write_step_by_interface(id);
    }
    if (probing) {
        _exit(PROBE_STATUS);
    }
    if (is_first && environment_is_numbered) {
        restore_environment(current->sp);
    }
    if (is_first) {
        note_vdso(current->sp);
    }
}

static void on_block(unsigned cpu, void *id) {
    (void)cpu;
    uintptr_t state = processor_state();
    if (__builtin_expect(!state_is_readable || !current, 0)) {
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

// QEMU ends itself with the signal that has killed the guest. The guest's own calls of kill do not come this way.
static int on_kill(pid_t pid, int number) {
    if (current && pid == getpid() && number != 0) {
        mark_fault(current);
        mark(current, MARK_DEATH, (uint64_t)number, 0);
    }
    return kill(pid, number);
}

enum { GUEST_SET_NAME = 15 };

static void note_name(uint64_t thread, uint64_t address, size_t size) {
    char name[16] = {0};
    read_safely(name, guest_base + address, size < sizeof name - 1 ? size : sizeof name - 1);
    note(NOTE_NAME, thread, 0, 0, name, strcspn(name, "\n"));
}

// A thread names another by writing to a file. This returns the id of the one whose file a path is, or 0.
static uint64_t thread_of_name_file(uint64_t address) {
    const char before[] = "/proc/self/task/";
    char path[48] = {0}, *after = path;
    read_safely(path, guest_base + address, sizeof path - 1);
    uint64_t thread =
        strncmp(path, before, sizeof before - 1) == 0 ? strtoull(path + sizeof before - 1, &after, 10) : 0;
    return strcmp(after, "/comm") == 0 ? thread : 0;
}

static void on_call(unsigned cpu, int64_t number, uint64_t a, uint64_t b, uint64_t c, uint64_t d, uint64_t e,
                    uint64_t f) {
    (void)cpu;
    const uint64_t arguments[] = {a & word_mask, b & word_mask, c & word_mask, d & word_mask, e, f & word_mask};
    memcpy(current->arguments, arguments, sizeof arguments);
    current->fault = 0;
    if (number == guest->munmap) {
        note(NOTE_UNMAP, arguments[0], arguments[1], 0, NULL, 0);
    } else if ((number == guest->sigaction[0] || number == guest->sigaction[1]) && arguments[1] != 0) {
        note(NOTE_HANDLER, word_at(guest_base + arguments[1]), 0, 0, NULL, 0);
        ignored_signals &= ~signal_bit(arguments[0]);
    } else if (number == guest->prctl && arguments[0] == GUEST_SET_NAME) {
        note_name(current->slot->thread, arguments[1], SIZE_MAX);
    } else if (number == guest->write && current->named_thread && (int)arguments[0] == current->name_file) {
        note_name(current->named_thread, arguments[1], arguments[2]);
        current->named_thread = 0;
    }
    mark(current, MARK_CALL, (uint64_t)number, arguments[0]);
    int guest_errno = errno;
    if (number == guest->execve) {
        follow_exec(AT_FDCWD, arguments);
    } else if (number == guest->execveat) {
        follow_exec((int)arguments[0], arguments + 1);
    }
    errno = guest_errno;
}

static void note_mapping(uint64_t start, const uint64_t *arguments) {
    enum { GUEST_EXECUTABLE = 4, GUEST_ANONYMOUS = 0x20 };
    if (!(arguments[2] & GUEST_EXECUTABLE)) {
        return;
    }
    char link[32], path[4096];
    snprintf(link, sizeof link, "/proc/self/fd/%d", (int)arguments[4]);
    ssize_t size = arguments[3] & GUEST_ANONYMOUS ? 0 : readlink(link, path, sizeof path);
    struct stat file = {0};
    if (size > 0) {
        (void)stat(link, &file);
    }
    const uint64_t fields[] = {start, arguments[5], file.st_dev, file.st_ino, (uint64_t)file.st_mtim.tv_nsec};
    STORE(layout, hash(LOAD(layout), fields, sizeof fields));
    note(NOTE_MAP, start, arguments[1], arguments[5] * guest->mmap_offset_unit, path, size < 0 ? 0 : (size_t)size);
}

static void on_result(unsigned cpu, int64_t number, int64_t result) {
    (void)cpu;
    if (word_mask == UINT32_MAX) {
        result = (int32_t)result;
    }
    bool failed = result < 0 && result > -4096;
    if (number == guest->mmap && !failed) {
        note_mapping((uint64_t)result & word_mask, current->arguments);
    }
    if (number == guest->openat && !failed) {
        current->named_thread = thread_of_name_file(current->arguments[1]);
        current->name_file = result;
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

static void in_child(void) {
    if (current) {
        start_watching_reader();
        process = child_process;
        child.state = current->state;
        *current = child;
        child.slot = NULL;
        own_pid = (uint64_t)getpid();
        STORE(current->slot->thread, own_pid);
        STORE(current->slot->pid, own_pid);
    }
}
