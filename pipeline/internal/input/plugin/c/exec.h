// Follows execve by executing another QEMU in its place. The reader says which one, as it knows the host's files.

static uintptr_t guest_base; // where the host has the guest's address 0

enum { KERNEL_SET_BYTES = 8, FIRST_PRIVATE_SIGNAL = 32 };

static uint64_t ignored_signals; // that the program has inherited so, and has not changed since
static bool environment_is_numbered;

// It is 0 for a number that is no signal.
static uint64_t signal_bit(uint64_t number) { return (uint64_t)(number - 1 < 64) << (number - 1) % 64; }

// The C library would leave out the signals that it keeps for itself.
static uint64_t swap_signal_mask(uint64_t mask) {
    uint64_t before = 0;
    syscall(SYS_rt_sigprocmask, SIG_SETMASK, &mask, &before, KERNEL_SET_BYTES);
    return before;
}

// QEMU is about to catch these, and a program that it executes would no longer ignore them.
static void note_ignored_signals(void) {
    for (int number = 1; number < FIRST_PRIVATE_SIGNAL; number++) {
        struct sigaction action;
        if (sigaction(number, NULL, &action) == 0 && action.sa_handler == SIG_IGN) {
            ignored_signals |= signal_bit((uint64_t)number);
        }
    }
}

static void ignore_signals_again(void) {
    for (int number = 1; number < FIRST_PRIVATE_SIGNAL; number++) {
        if (ignored_signals & signal_bit((uint64_t)number)) {
            (void)signal(number, SIG_IGN);
        }
    }
}

// Returns how many strings one of the guest's vectors has, or -1 if it cannot be read.
static long count_strings(uint64_t vector) {
    for (long count = 0; vector != 0; count++) {
        uint64_t string = 0;
        char first = 0;
        if (read_safely(&string, guest_base + vector + (uint64_t)count * guest->word_size, guest->word_size) == 0 ||
            (string != 0 && read_safely(&first, guest_base + string, 1) == 0)) {
            return -1;
        }
        if (string == 0) {
            return count;
        }
    }
    return 0;
}

static char *string_at(uint64_t vector, long index) {
    return (char *)(guest_base + word_at(guest_base + vector + (uint64_t)index * guest->word_size));
}

// QEMU reverses the environment, drops duplicates, and obeys what is meant for the guest, such as LD_PRELOAD.
// So each entry passes through it as "INDEX=ENTRY".
static char **number_environment(uint64_t vector, long count) {
    char **numbered = calloc((size_t)count + 1, sizeof *numbered);
    for (long i = 0; numbered && i < count; i++) {
        if (asprintf(&numbered[i], "%ld=%s", i, string_at(vector, i)) < 0) {
            give_up("emutrace's plugin is out of memory");
        }
    }
    return numbered;
}

// Undoes that on a new program's first stack.
static void restore_environment(uint64_t sp) {
    const uint64_t word = guest->word_size;
    uint64_t vector = sp + (word_at(guest_base + sp) + 2) * word;
    long count = count_strings(vector);
    uint64_t *entries = count > 0 ? calloc((size_t)count, sizeof *entries) : NULL;
    for (long i = 0; entries && i < count; i++) {
        char *equals;
        long index = strtol(string_at(vector, i), &equals, 10);
        if (*equals != '=' || index < 0 || index >= count) {
            give_up("this QEMU has changed the environment of an executed program");
        }
        entries[index] = (uintptr_t)equals + 1 - guest_base;
    }
    for (long i = 0; entries && i < count; i++) {
        memcpy((void *)(guest_base + vector + (uint64_t)i * word), &entries[i], word);
    }
    free(entries);
}

// Writes the absolute path of the file that a call names, and reports whether that may be executed.
static bool find_executable(int directory, const char *named, char found[PATH_MAX]) {
    char link[PATH_MAX + 32];
    if (named[0] != '/' && directory != AT_FDCWD) {
        (void)snprintf(link, sizeof link, "/proc/self/fd/%d%s%s", directory, named[0] ? "/" : "", named);
        named = link;
    }
    return faccessat(AT_FDCWD, named, X_OK, AT_EACCESS) == 0 && realpath(named, found) != NULL;
}

// Asks the reader how to run a file as a process, and returns how many strings it has answered with.
static size_t ask_reader(uint64_t as_process, const char *named, const char *found, char answer[ANSWER_BYTES]) {
    char question[2 * PATH_MAX + 1];
    int size = snprintf(question, sizeof question, "%s%c%s", named, 0, found);
    lock(&shared->answer_lock);
    note(NOTE_EXEC, as_process, 0, 0, question, (size_t)size);
    while (LOAD(shared->answered) != as_process && !LOAD(shared->detached)) {
        wait_for_reader();
    }
    size_t strings = LOAD(shared->detached) ? 0 : shared->answer_strings;
    memcpy(answer, shared->answer, ANSWER_BYTES);
    pthread_mutex_unlock(&shared->answer_lock);
    return strings;
}

static char *next_string(char *string) { return string + strlen(string) + 1; }

// The answer is the path of the shared memory, QEMU, the plugin's argument, and the rest of QEMU's line up to the
// guest's second argument. This returns only if that cannot be executed.
static void execute(uint64_t as_process, char *answer, size_t strings, uint64_t arguments, uint64_t environment,
                    uint64_t mask) {
    long argument_count = count_strings(arguments), entry_count = count_strings(environment);
    int memory = argument_count < 0 || entry_count < 0 ? -1 : open(answer, O_RDWR);
    if (memory < 0) {
        return;
    }
    struct stream next;
    open_stream(&next, as_process, getpid());
    char *emulator = next_string(answer), *part = next_string(emulator), plugin[PATH_MAX];
    (void)snprintf(plugin, sizeof plugin, "%s,memory=%d,slot=%td,replaces=%llu,mask=%llu", part, memory,
                   next.slot - slot_at(0), (unsigned long long)process, (unsigned long long)mask);
    char **line = calloc(strings + (size_t)argument_count + 4, sizeof *line);
    char **numbered = number_environment(environment, entry_count);
    if (line && numbered) {
        // For a script, the answer has a second -0, which overrules this one.
        char *start[] = {emulator, "-plugin", plugin, "-0", argument_count > 0 ? string_at(arguments, 0) : ""};
        size_t length = sizeof start / sizeof *start;
        memcpy(line, start, sizeof start);
        for (size_t i = 3; i < strings; i++) {
            part = next_string(part);
            line[length++] = part;
        }
        for (long i = 1; i < argument_count; i++) {
            line[length++] = string_at(arguments, i);
        }
        ignore_signals_again();
        execve(emulator, line, numbered);
    }
    for (long i = 0; numbered && i < entry_count; i++) {
        free(numbered[i]);
    }
    free(numbered);
    free(line);
    close(memory);
    STORE(next.slot->state, SLOT_CLOSED);
}

// If this returns, QEMU makes the call itself, which fails as it should or runs the program untraced.
static void follow_exec(int directory, const uint64_t *arguments) {
    // A signal that came now would leave all others blocked. QEMU holds one already if it has blocked them itself,
    // and then makes the call again.
    uint64_t mask = swap_signal_mask(UINT64_MAX);
    char named[PATH_MAX] = {0}, found[PATH_MAX];
    read_safely(named, guest_base + arguments[0], sizeof named - 1);
    if (!(mask & signal_bit(FIRST_PRIVATE_SIGNAL)) && find_executable(directory, named, found)) {
        char answer[ANSWER_BYTES];
        uint64_t as_process = NEXT(shared->processes);
        size_t strings = ask_reader(as_process, directory == AT_FDCWD ? named : found, found, answer);
        if (strings > 0) {
            execute(as_process, answer, strings, arguments[1], arguments[2], mask);
        }
    }
    swap_signal_mask(mask);
}

// Takes over from the QEMU that has executed this one. That has opened the first stream, and its own have ended.
static void take_over(uint64_t slot, uint64_t replaced, uint64_t mask) {
    process = slot_at(slot)->process;
    note(NOTE_REPLACE, 0, 0, 0, NULL, 0);
    for (uint64_t index = 1; index < LOAD(shared->slots_used); index++) {
        if (LOAD(slot_at(index)->state) == SLOT_OPEN && slot_at(index)->process == replaced) {
            uint64_t expected = SLOT_OPEN;
            __atomic_compare_exchange_n(&slot_at(index)->state, &expected, SLOT_CLOSED, false, __ATOMIC_ACQ_REL,
                                        __ATOMIC_ACQUIRE);
        }
    }
    inherited_slot = slot;
    environment_is_numbered = true;
    start_watching_reader();
    swap_signal_mask(mask);
}
