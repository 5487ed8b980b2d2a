// Package linux knows an unchanged Linux kernel by its boot image, and turns what a source sees of a whole system into
// an execution stream: whose code each block is, and which task runs it.
//
// # How a kernel is read
//
//   - The image: AArch64's is flat, perhaps inside gzip or EFI's zimg. x86's header points at a packed ELF file,
//     which is laid out by physical address.
//   - kallsyms: First its 256 tokens, by the run 0 to 9 and the index behind them. Before those lies a count that as
//     many names follow, and the place of every 256th. The offsets precede the count, or since 6.4 follow the index;
//     the place and encoding in which they rise is taken.
//   - Structures: From the largest BTF in the image.
//   - Its place under KASLR: By the first block at a kernel's address that has 16 bytes which the image has once, at
//     that offset in a page.
//
// At the start of five functions the plugin reads the arguments: the switch of tasks, wake_up_new_task,
// perf_event_comm (names and execs), perf_event_mmap and do_init_module. QEMU may run one translation at several
// addresses, so each is bound to a file and an offset as it first runs. The stream has the kernel where it was
// linked, and an invented address for each file and module.
package linux
