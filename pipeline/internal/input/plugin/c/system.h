// Records a whole Linux system. At the start of a few of the kernel's functions it reads their arguments, and what
// those point at. All that says whose code a block is goes to the journal, and so has one order.

static plugin_id own_id;
static uint8_t *has_run; // by a block's id
static bool is_recording;
static const char cannot_follow[] = "emutrace cannot follow Linux under this QEMU, as it cannot read its registers";

static void watch_translations(void);

static uint64_t state_word(uintptr_t state, uint64_t offset) {
    uint64_t word;
    memcpy(&word, (const void *)(state + offset), sizeof word);
    return word;
}

static struct stream *core_stream(unsigned cpu, uintptr_t state) {
    struct stream *s = &cores[cpu % MOST_CORES];
    if (!s->slot) {
        open_stream(s, cpu, getpid());
        s->state = state;
    }
    return s;
}

static __attribute__((noinline)) void prepare_system_core(unsigned cpu, uintptr_t state, uint64_t id) {
    struct stream *s = core_stream(cpu, state);
    if (s != current) {
        current = s;
        s->limit = s->written;
    }
    if (!LOAD(has_run[id])) {
        note(NOTE_FIRST_RUN, id, checked ? state_word(state, pc_offset) : 0, s->memory, NULL, 0);
        STORE(has_run[id], 1);
    }
    if (may_have_slept) {
        may_have_slept = false;
        write_sleep(s);
    }
}

static void on_system_block(unsigned cpu, void *data) {
    uintptr_t state = processor_state(), id = (uintptr_t)data;
    struct stream *s = &cores[cpu % MOST_CORES];
    if (__builtin_expect(s != current || !LOAD(has_run[id]), 0)) {
        prepare_system_core(cpu, state, id);
    }
    s->block_pc = state_word(state, pc_offset);
    write_step(id, 0, 0);
}

// QEMU's translator and its coroutines make long jumps too. That of an exception goes to a buffer beside the state.
static void mark_exception(struct stream *s, uintptr_t buffer) {
    enum { PAGE = 4096, BESIDE = 1 << 16 };
    if (s->state - buffer < BESIDE) {
        mark(s, MARK_CUT, state_word(s->state, pc_offset) - (s->block_pc & ~(uint64_t)(PAGE - 1)), 0);
    }
}

// Returns the length of a text, of which only the pages that it reaches may be read.
static size_t read_text(unsigned cpu, uint64_t address, char *to, size_t room) {
    enum { PIECE = 32 };
    size_t length = 0;
    while (length < room) {
        size_t size = PIECE - (address + length) % PIECE;
        size = size < room - length ? size : room - length;
        if (!read_guest(cpu, address + length, to + length, size)) {
            break;
        }
        size_t letters = strnlen(to + length, size);
        length += letters;
        if (letters < size) {
            break;
        }
    }
    return length;
}

// Puts a file's path at the end of a buffer, and returns where it begins.
static char *read_path(unsigned cpu, uint64_t file, const char *start, char *end) {
    enum { DEEPEST = 512 };
    const struct linux_members *at = &shared->system.members;
    uint64_t mount = guest_word(cpu, file + at->file_mount) - at->mount_inner;
    uint64_t entry = guest_word(cpu, file + at->file_entry);
    for (int depth = 0; depth < DEEPEST; depth++) {
        uint64_t outer_mount = guest_word(cpu, mount + at->mount_parent);
        if (entry == guest_word(cpu, mount + at->mount_inner + at->mount_root)) {
            if (outer_mount == mount) {
                break;
            }
            entry = guest_word(cpu, mount + at->mount_point);
            mount = outer_mount;
            continue;
        }
        char name[NAME_MAX];
        size_t length = read_text(cpu, guest_word(cpu, entry + at->entry_name), name, sizeof name);
        if (length >= (size_t)(end - start)) {
            break;
        }
        end -= length + 1;
        *end = '/';
        memcpy(end + 1, name, length);
        uint64_t parent = guest_word(cpu, entry + at->entry_parent);
        if (parent == entry) {
            break; // it is in no directory, as one of memfd_create is
        }
        entry = parent;
    }
    return end;
}

static void note_area(unsigned cpu, uint64_t area) {
    enum { EXECUTABLE = 4 };
    const struct linux_members *at = &shared->system.members;
    if (!(guest_word(cpu, area + at->area_flags) & EXECUTABLE)) {
        return;
    }
    uint64_t offset = 0, file = guest_word(cpu, area + at->area_file);
    char room[sizeof offset + PATH_MAX] = {0};
    char *path = room + sizeof offset, *end = room + sizeof room;
    if (file != 0) {
        offset = guest_word(cpu, area + at->area_page) << shared->system.page_shift;
        path = read_path(cpu, file, path, end);
    } else {
        // A mapping of the kernel's own has a record, which begins with its name.
        uint64_t special = guest_word(cpu, area + at->area_private);
        end = path + (special ? read_text(cpu, guest_word(cpu, special), path, NAME_MAX) : 0);
    }
    char *first = memcpy(path - sizeof offset, &offset, sizeof offset);
    note(NOTE_AREA, guest_word(cpu, area + at->area_memory), guest_word(cpu, area + at->area_start),
         guest_word(cpu, area + at->area_end), first, (size_t)(end - first));
}

static void note_module(unsigned cpu, uint64_t module) {
    enum { LONGEST_NAME = 512, MOST_SYMBOLS = 1 << 20 };
    const struct linux_members *at = &shared->system.members;
    char name[LONGEST_NAME];
    note(NOTE_MODULE, 0, 0, 0, name, read_text(cpu, module + at->module_name, name, sizeof name));
    uint64_t table = guest_word(cpu, module + at->module_symbols);
    uint64_t symbols = guest_word(cpu, table + at->symbols), strings = guest_word(cpu, table + at->strings);
    uint32_t count = (uint32_t)guest_word(cpu, table + at->symbol_count);
    for (uint64_t i = 0; i < count && i < MOST_SYMBOLS; i++) {
        Elf64_Sym symbol = {0};
        read_guest(cpu, symbols + i * sizeof symbol, &symbol, sizeof symbol);
        if (ELF64_ST_TYPE(symbol.st_info) == STT_FUNC && symbol.st_size > 0) {
            size_t length = read_text(cpu, strings + symbol.st_name, name, sizeof name);
            note(NOTE_SYMBOL, symbol.st_value, symbol.st_size, 0, name, length);
        }
    }
}

static void on_reset(void) {
    is_recording = true;
    watch_translations();
}

// QEMU runs no further block on this core before it has dropped all translations.
static void start_recording(void) {
    static bool has_started;
    if (!is_recording && !__atomic_exchange_n(&has_started, true, __ATOMIC_ACQ_REL)) {
        qemu_plugin_reset(own_id, on_reset, NULL);
    }
}

static void mark_task(struct stream *s, unsigned cpu, uint64_t kind, uint64_t task, bool executes) {
    const struct linux_members *at = &shared->system.members;
    uint64_t name[2] = {0};
    read_guest(cpu, task + at->task_name, name, sizeof name);
    uint64_t pid = (uint32_t)guest_word(cpu, task + at->task_pid),
             tgid = (uint32_t)guest_word(cpu, task + at->task_tgid);
    mark(s, MARK_RECORD, name[0], name[1]);
    mark(s, kind, task, pid | tgid << 32 | (uint64_t)executes << 63);
    const char *wanted = shared->system.start_program;
    if (executes && *wanted && strncmp((const char *)name, wanted, sizeof name) == 0) {
        start_recording();
    }
}

// The data is the hook's number.
static void on_hook(unsigned cpu, void *data) {
    enum { TASK_DEAD = 0x80 };
    uintptr_t state = processor_state();
    const struct linux_members *at = &shared->system.members;
    struct stream *s = core_stream(cpu, state);
    uint64_t first = state_word(state, shared->system.first_argument);
    uint64_t second = state_word(state, shared->system.second_argument);
    uint64_t memory = 0;
    switch ((uintptr_t)data) {
    case HOOK_SWITCH:
        if (!read_guest(cpu, second + at->task_memory, &s->memory, sizeof s->memory)) {
            give_up(cannot_follow);
        }
        mark(s, MARK_SWITCH, first | ((guest_word(cpu, first + at->task_state) & TASK_DEAD) != 0), second);
        break;
    case HOOK_FORK:
        memory = guest_word(cpu, first + at->task_memory);
        if (memory != 0 && memory != s->memory) {
            note(NOTE_MEMORY, memory, s->memory, 0, NULL, 0);
        }
        mark_task(s, cpu, MARK_CLONE, first, false);
        break;
    case HOOK_NAME:
        if ((uint8_t)second) {
            s->memory = guest_word(cpu, first + at->task_memory);
            note(NOTE_MEMORY, s->memory, 0, 0, NULL, 0);
        }
        mark_task(s, cpu, MARK_NAME, first, (uint8_t)second);
        break;
    case HOOK_MAP:
        note_area(cpu, first);
        break;
    case HOOK_MODULE:
        note_module(cpu, first);
        break;
    default:
        start_recording();
    }
}

// The data is the block's address, which the state must have. Later versions have more registers before the pc.
static void check_pc(unsigned cpu, void *address) {
    enum { FURTHEST = 256 };
    (void)cpu;
    uintptr_t state = processor_state();
    while (!checked && state_word(state, pc_offset) != (uintptr_t)address) {
        pc_offset += sizeof pc_offset;
        if (pc_offset > shared->system.pc + FURTHEST) {
            give_up(cannot_follow);
        }
    }
    checked = true;
}

// The reader has the image, and says where in QEMU's memory that is. Only one core runs so early.
static void seek_image(uint64_t address, uintptr_t host, const char *code, size_t size) {
    static uint64_t questions;
    note(NOTE_SEEK, address, host, ++questions, code, size);
    while (LOAD(shared->answered) != questions && !LOAD(shared->detached)) {
        wait_for_reader();
    }
}

static void watch_system(struct qemu_block *block, size_t count, const char *code, size_t size) {
    const struct linux_layout *system = &shared->system;
    const struct qemu_instruction *first = qemu_plugin_tb_get_insn(block, 0);
    uint64_t address = qemu_plugin_insn_vaddr(first);
    uintptr_t host = (uintptr_t)qemu_plugin_insn_haddr(first);
    if (!LOAD(system->image) && address >> 63) {
        seek_image(address, host, code, size);
        qemu_plugin_register_vcpu_tb_exec_cb(block, check_pc, READS_REGISTERS, (void *)(uintptr_t)address);
    }
    uint64_t offset = LOAD(system->image) ? host - system->image : 0;
    bool is_start = !is_recording && offset != 0 && offset == system->start_function;
    if (is_recording || is_start) {
        uint64_t id = note(NOTE_BLOCK, address, count, host, code, size);
        id = id < MOST_TRANSLATIONS ? id : 0; // the reader has stopped by then
        qemu_plugin_register_vcpu_tb_exec_cb(block, on_system_block, READS_NO_REGISTERS, (void *)(uintptr_t)id);
    }
    for (uintptr_t hook = 0; hook < HOOKS && offset != 0; hook++) {
        if (offset == system->hooks[hook]) {
            qemu_plugin_register_vcpu_tb_exec_cb(block, on_hook, READS_REGISTERS, (void *)hook);
        }
    }
    if (is_start) {
        qemu_plugin_register_vcpu_tb_exec_cb(block, on_hook, READS_NO_REGISTERS, (void *)HOOKS);
    }
}

static void begin_system(void) {
    if (!qemu_plugin_read_memory_vaddr && !(qemu_get_cpu && cpu_memory_rw_debug)) {
        give_up("this QEMU does not show the guest's memory to plugins");
    }
    pc_offset = shared->system.pc;
    is_recording = !shared->system.start_function && !*shared->system.start_program;
    has_run = mmap(NULL, MOST_TRANSLATIONS, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (has_run == MAP_FAILED) {
        give_up("emutrace's plugin is out of memory");
    }
}
