// The part of QEMU's interface for plugins that is used, so that no header of QEMU's is needed.
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define OPTIONAL __attribute__((weak))

typedef uint64_t plugin_id;
struct qemu_block;
struct qemu_instruction;
struct qemu_info {
    const char *target;
    int oldest_version, version;
    bool is_system;
};
// Later versions have more fields.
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
// The arguments of a callback depend on the version, and so does whether the data that follows it is taken.
// One of ours may leave out its last arguments.
typedef void (*callback)(void);
enum { VERSION_WITHOUT_IDS = 7 };
void qemu_plugin_register_vcpu_tb_trans_cb(plugin_id, callback, void *data);
void qemu_plugin_register_vcpu_tb_exec_cb(struct qemu_block *, on_block_fn *, int flags, void *data);
void qemu_plugin_register_vcpu_insn_exec_cb(struct qemu_instruction *, on_block_fn *, int flags, void *data);
void qemu_plugin_register_vcpu_mem_cb(struct qemu_instruction *, void (*)(unsigned, uint32_t, uint64_t, void *),
                                      int flags, int accesses, void *data);
void qemu_plugin_register_vcpu_syscall_cb(plugin_id, callback, void *data);
void qemu_plugin_register_vcpu_syscall_ret_cb(plugin_id, callback, void *data);
void qemu_plugin_reset(plugin_id, callback, void *data);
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
OPTIONAL extern int use_icount;
OPTIONAL int64_t qemu_clock_get_ns(int clock);
OPTIONAL int64_t icount_get_raw(void);
OPTIONAL int64_t icount_to_ns(int64_t instructions);
OPTIONAL struct glib_array *g_byte_array_new(void);
OPTIONAL unsigned g_array_get_element_size(struct glib_array *);
