package firmware

import (
	"emutrace/pipeline/internal/ending"
	"emutrace/pipeline/internal/stack"
)

// This file tells a guest that runs processes, which is beyond these rules, from one that has one address space.

// notePageTable follows the setting of one. Start-up code may do that several times, and processes need a change
// of privilege in between.
func (g *guest) notePageTable(c *core) {
	const mostForItself = 2 // a table to start with, and the final one
	c.pageTables++
	if c.pageTables > mostForItself && c.hasChangedPrivilege {
		g.warnOfProcesses()
	}
}

// noteChangeOfPrivilege follows a return from an exception.
func (g *guest) noteChangeOfPrivilege(c *core, to *stack.Block) {
	c.hasChangedPrivilege = c.pageTables > 0
	if c.pageTables > 0 && g.space.Len() > 0 && g.space.Find(to.Address) == nil {
		g.warnOfProcesses()
	}
}

func (g *guest) warnOfProcesses() {
	g.table.Outcome.Infer(ending.Guessed, "the guest has turned on its MMU and seems to run processes; "+
		"their addresses are not told apart, so stacks and names cannot be trusted")
}
