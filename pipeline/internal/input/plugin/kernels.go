package plugin

// kernelRow is what is particular to one kernel. Each list has the spellings of several versions and options, and the
// first that a program has counts. A path is a symbol or a member, and then members after dots. It passes through arrays.
type kernelRow struct {
	// pointers lead to the running task's record. An array on the way has an element for each core.
	pointers []string
	// record is the name of that struct, if the pointer has another type.
	record string
	// These are members of the record: the name, as an array or a pointer, and the stack's lowest address,
	// with either its size or its end.
	names, lows, sizes, ends []string
	// endIsAligned means that the end is the first stack pointer, which was aligned down from the stack's last word.
	endIsAligned bool
	// mainLow and mainEnd are symbols for the stack of a task that the code from reset goes on as.
	mainLow, mainEnd string
}

var kernels = []kernelRow{
	{ // FreeRTOS
		pointers: []string{"pxCurrentTCB", "pxCurrentTCBs"},
		names:    []string{"pcTaskName"}, lows: []string{"pxStack"}, ends: []string{"pxEndOfStack"}, endIsAligned: true,
	},
	{ // Zephyr
		pointers: []string{"_kernel.cpus.current", "_kernel.current"},
		names:    []string{"name"}, lows: []string{"stack_info.start"}, sizes: []string{"stack_info.size"},
	},
	{ // ThreadX
		pointers: []string{"_tx_thread_current_ptr"},
		names:    []string{"tx_thread_name"},
		lows:     []string{"tx_thread_stack_start"}, sizes: []string{"tx_thread_stack_size"},
	},
	{ // ChibiOS
		pointers: []string{"ch0.rlist.current", "ch.rlist.current", "ch.rlist.r_current"},
		names:    []string{"name", "p_name"}, lows: []string{"wabase"}, ends: []string{"waend"},
		mainLow: "__main_thread_stack_base__", mainEnd: "__main_thread_stack_end__",
	},
	{ // NuttX
		pointers: []string{"g_running_tasks", "g_readytorun.head"}, record: "tcb_s",
		names: []string{"name"}, lows: []string{"stack_base_ptr"}, sizes: []string{"adj_stack_size"},
	},
	{ // RT-Thread
		pointers: []string{"rt_current_thread", "_cpu.current_thread", "_cpus.current_thread", "rt_cpus.current_thread"},
		names:    []string{"name", "parent.name"}, lows: []string{"stack_addr"}, sizes: []string{"stack_size"},
	},
	{ // RIOT
		pointers: []string{"sched_active_thread"},
		names:    []string{"name"}, lows: []string{"stack_start"}, sizes: []string{"stack_size"},
	},
}

// usersRow is for a kernel whose pointer the user has named. Its record may have any of the usual members.
func usersRow(pointer string) kernelRow {
	row := kernelRow{pointers: []string{pointer}}
	for _, known := range kernels {
		row.names = append(row.names, known.names...)
		row.lows = append(row.lows, known.lows...)
		row.sizes = append(row.sizes, known.sizes...)
	}
	return row
}
