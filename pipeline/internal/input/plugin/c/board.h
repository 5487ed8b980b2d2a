// Records the cores of a board under system-mode QEMU.

enum { MOST_CORES = 256 };
static struct stream cores[MOST_CORES];
static __thread bool may_have_slept = true;

static bool read_guest(unsigned cpu, uint64_t address, void *to, size_t size) {
    if (!qemu_plugin_read_memory_vaddr) {
        return qemu_get_cpu && cpu_memory_rw_debug &&
               cpu_memory_rw_debug(qemu_get_cpu((int)cpu), address, to, size, false) == 0;
    }
    static __thread struct glib_array *bytes;
    bytes = bytes ? bytes : g_byte_array_new();
    return qemu_plugin_read_memory_vaddr(address, bytes, size) && memcpy(to, bytes->data, size);
}

// Returns 0 for a word that cannot be read.
static uint64_t guest_word(unsigned cpu, uint64_t address) {
    uint64_t word = 0;
    return read_guest(cpu, address, &word, guest->word_size) ? word : 0;
}

static void write_record(struct stream *s, unsigned cpu, uint64_t record) {
    const struct task_layout *tasks = &shared->tasks;
    mark(s, MARK_RECORD, tasks->low_offset ? guest_word(cpu, record + tasks->low_offset - 1) : 0,
         tasks->high_offset ? guest_word(cpu, record + tasks->high_offset - 1) : 0);
    uint64_t name = tasks->name_is_pointer ? guest_word(cpu, record + tasks->name_offset) : record + tasks->name_offset;
    for (uint64_t done = 0; name != 0 && done < tasks->name_size; done += 2 * sizeof name) {
        uint64_t words[2] = {0};
        read_guest(cpu, name + done, words, sizeof words);
        mark(s, MARK_RECORD, words[0], words[1]);
        if (tasks->name_is_pointer && memchr(words, 0, sizeof words)) {
            break;
        }
    }
}

static void write_task(struct stream *s, unsigned cpu, uint64_t record) {
    if (record != 0) {
        write_record(s, cpu, record);
    }
    mark(s, MARK_TASK, (s->stored_task - shared->tasks.pointers) / shared->tasks.stride, record);
}

// The last task is read again, as a kernel may fill in a record, and a task may name itself, while that runs.
static void write_switch(struct stream *s, unsigned cpu) {
    static uint64_t chosen[MOST_CORES];
    uint64_t *last = &chosen[(s->stored_task - shared->tasks.pointers) / shared->tasks.stride % MOST_CORES];
    uint64_t record = 0;
    // An MPU hides the pointer from an unprivileged task, which is then still the one that runs.
    if (!read_guest(cpu, s->stored_task, &record, guest->word_size)) {
        s->stored_task = 0;
        return;
    }
    if (*last != 0 && *last != record) {
        write_task(s, cpu, *last);
    }
    write_task(s, cpu, record);
    *last = record;
    s->stored_task = 0;
}

// Under -icount the guest's clock is its instructions, and the time that it has slept. The interface does not show
// that, but a QEMU that loads modules exports it.
static void write_sleep(struct stream *s) {
    enum { PRECISE_ICOUNT = 1, VIRTUAL_CLOCK = 1 };
    static int64_t slept = -1;
    static __thread void **running_cpu;
    if (!&use_icount || use_icount != PRECISE_ICOUNT || !qemu_clock_get_ns || !icount_get_raw || !icount_to_ns) {
        return;
    }
    running_cpu = running_cpu ? running_cpu : dlsym(RTLD_DEFAULT, "current_cpu");
    if (!running_cpu) {
        return;
    }
    // QEMU refuses to read the clock from inside a block. Without a CPU, both figures lack the same instructions.
    void *cpu = *running_cpu;
    *running_cpu = NULL;
    int64_t in_all = (qemu_clock_get_ns(VIRTUAL_CLOCK) - icount_to_ns(icount_get_raw())) / icount_to_ns(1);
    *running_cpu = cpu;
    if (in_all > slept) {
        mark(s, MARK_SLEEP, slept < 0 ? 0 : (uint64_t)(in_all - slept), 0);
        slept = in_all;
    }
}

static pthread_mutex_t checking = PTHREAD_MUTEX_INITIALIZER;
static bool may_read_state;

// Nothing is known of the stack pointer at reset, but the state must hold the address of the first block. That is all
// that can be checked in a QEMU with no interface to registers, and the states of those versions are known.
static void check_state(uintptr_t state) {
    pthread_mutex_lock(&checking);
    if (!checked) {
        may_read_state = !getenv("EMUTRACE_REGISTER_INTERFACE") && find_pc(state);
        state_is_readable = may_read_state && !qemu_plugin_read_register;
        checked = true;
    }
    pthread_mutex_unlock(&checking);
}

// The state is read only once it has had several values of the stack pointer that the interface gave.
static void compare_state(uintptr_t state, uint64_t sp) {
    enum { ENOUGH = 8 };
    static int agreements;
    pthread_mutex_lock(&checking);
    if (agreements == 0 && word_at(state + sp_offset) != sp) {
        sp_offset = wide_sp_offset();
    }
    agreements++;
    may_read_state = may_read_state && word_at(state + sp_offset) == sp;
    STORE(state_is_readable, may_read_state && agreements >= ENOUGH);
    pthread_mutex_unlock(&checking);
}

static __attribute__((noinline)) void prepare_core(struct stream *s, unsigned cpu, uintptr_t state) {
    if (!s->slot) {
        check_state(state);
        open_stream(s, cpu, getpid());
        s->state = may_read_state ? state : 0;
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
        write_switch(s, cpu);
    }
    if (may_have_slept) {
        may_have_slept = false;
        write_sleep(s);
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
        uint64_t before = s->sp;
        sp = write_step_by_interface((uintptr_t)id);
        if (may_read_state && sp != before && sp != 0) {
            compare_state(state, sp);
        }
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
    const struct task_layout *tasks = &shared->tasks;
    uint64_t offset = (address & word_mask) - tasks->pointers;
    if (offset < tasks->cores * tasks->stride && offset % tasks->stride == 0) {
        cores[cpu % MOST_CORES].stored_task = address & word_mask;
    }
}

static void watch_board(struct qemu_block *block, size_t count) {
    qemu_plugin_register_vcpu_insn_exec_cb(qemu_plugin_tb_get_insn(block, count - 1), on_last_instruction,
                                           READS_NO_REGISTERS, NULL);
    for (size_t i = 0; i < count && shared->tasks.cores > 0; i++) {
        qemu_plugin_register_vcpu_mem_cb(qemu_plugin_tb_get_insn(block, i), on_store, READS_NO_REGISTERS, ON_STORES,
                                         NULL);
    }
}
