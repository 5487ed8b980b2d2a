package firmware

import "emutrace/pipeline/internal/isa"

// This file tells a guest that runs processes, which is beyond these rules, from one that only maps itself.

func (c *Core) notePageTable() {
	const mostForItself = 2 // a table to start with, and the final one
	c.pageTables++
	if c.pageTables > mostForItself {
		c.warnOfProcesses()
	}
}

// noteChangeOfPrivilege looks at a return from an exception that was never taken.
func (c *Core) noteChangeOfPrivilege(to *block) {
	// AArch64 also starts tasks in this way, and leaves EL2. There, noteVector finds user mode.
	if c.pageTables > 0 && (c.Processor.Set != isa.AArch64 || c.space.Find(to.address) == nil) {
		c.warnOfProcesses()
	}
}

// noteVector looks at a handler. The upper half of AArch64's table is for exceptions from a lower level.
func (c *Core) noteVector(to *block) {
	const upperHalf = 0x400
	if c.pageTables > 0 && c.Processor.Set == isa.AArch64 && to.address&upperHalf != 0 {
		c.warnOfProcesses()
	}
}

func (c *Core) warnOfProcesses() {
	c.table.Warn("the guest has turned on its MMU and seems to run processes; " +
		"their addresses are not told apart, so stacks and names cannot be trusted")
}
