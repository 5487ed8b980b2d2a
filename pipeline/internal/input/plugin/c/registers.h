// Finds the stack pointer. Reading it from QEMU's own state is three times as fast as asking for it, but no version
// promises where that has it. So the place is checked before it is used.

static uint64_t sp_offset, label_offset;
static uint64_t first_address, pc_offset; // the latter is 0 if it is not known
static bool checked, state_is_readable;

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
    read_safely(&word, address, guest->word_size);
    return word;
}

// QEMU's generated code keeps the address of the guest's registers in one host register, and they are all up to date
// when a block begins.
static inline __attribute__((always_inline)) uintptr_t processor_state(void) {
    uintptr_t state = 0;
#if defined(__x86_64__)
    state = *(uintptr_t *)__builtin_frame_address(0); // the caller's rbp
#elif defined(__aarch64__)
    __asm__ volatile("mov %0, x19" : "=r"(state));
#endif
    return state;
}

// Where QEMU has one state for both widths of a processor, the registers of the narrow one take 64 bits too.
static uint64_t wide_sp_offset(void) { return guest->sp.offset * 8 / guest->word_size; }

// As the first block begins, the state holds its address. It reports whether it does, and notes where.
static bool find_pc(uintptr_t state) {
    char bytes[32 << 10];
    size_t size = read_safely(bytes, state, sizeof bytes);
    for (size_t at = 0; at + guest->word_size <= size; at += guest->word_size) {
        if (memcmp(bytes + at, &first_address, guest->word_size) == 0) {
            pc_offset = first_address ? at : 0; // any register may hold 0
            return true;
        }
    }
    return false;
}

static void *find_register(const char *name) {
    struct glib_array *all = qemu_plugin_get_registers();
    for (size_t i = 0; i < all->length; i++) {
        const struct qemu_register *one = (void *)((char *)all->data + i * g_array_get_element_size(all));
        if (strcmp(one->name, name) == 0) {
            return one->handle;
        }
    }
    give_up("this QEMU does not show the stack pointer to plugins");
}

static uint64_t read_register(struct stream *s, void *handle) {
    uint64_t value = 0;
    s->value->length = 0;
    qemu_plugin_read_register(handle, s->value);
    memcpy(&value, s->value->data, guest->word_size);
    return value;
}

// The way to registers that QEMU offers from 9.0 on.
// Returns the stack pointer.
static uint64_t write_step_by_interface(uint64_t id) {
    struct stream *s = current;
    if (!s->value) {
        s->value = g_byte_array_new();
        s->sp_handle = find_register(guest->sp.name);
        s->label_handle = label_offset ? find_register(guest->label.name) : NULL;
    }
    write_step(id, read_register(s, s->sp_handle), label_offset ? read_register(s, s->label_handle) : 0);
    return s->sp;
}
