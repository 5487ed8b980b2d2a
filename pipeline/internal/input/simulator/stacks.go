package simulator

// stacks follows a core's stack pointers. One that the trace has not given is 0.
type stacks struct {
	banks  [MaxBanks]uint64
	active Bank
	// inferred means that the trace gives only addresses in memory, so the instructions move the stack pointer.
	inferred bool
	// These are of Cortex-M, whose handlers use the main stack.
	isCortexM  bool
	handlers   []handlerCalls // the innermost last
	threadBank Bank
	inHandler  bool
}

func (c *core) noteStack(record *Record) {
	switch record.Kind {
	case StackPointer:
		c.write(record.Bank, record.Address)
	case SelectStack:
		c.threadBank = record.Bank
		if c.hasTwoStacks() {
			c.enterMode(c.inHandler)
		}
	case Access:
		if c.last != nil && c.last.usesStack {
			c.inferred = true
			c.banks[c.active] = record.Address - uint64(c.last.stackOffset)
		}
	}
}

func (c *core) write(bank Bank, value uint64) {
	if bank == AnyBank {
		bank = c.active
	}
	hasChanged := c.banks[bank] != value
	c.banks[bank] = value
	isPushOrPop := c.last != nil && c.last.change != 0 && hasChanged
	switch {
	case !c.isCortexM:
		if isPushOrPop || c.banks[c.active] == 0 {
			c.active = bank
		}
	case c.inHandler && bank == ProcessStack:
		c.threadBank = bank
	case !c.inHandler && (isPushOrPop || c.threadBank == AnyBank):
		c.threadBank = bank
		c.active = bank
	}
}

func (c *core) hasTwoStacks() bool { return c.isCortexM && c.threadBank != AnyBank }

func (c *core) enterMode(inHandler bool) {
	c.inHandler = inHandler
	c.active = c.threadBank
	if inHandler {
		c.active = MainStack
	}
}

// enter returns the stack pointer that an instruction begins with.
func (c *core) enter(record *Record, next *instruction) uint64 {
	if record.Bank != AnyBank && !c.isCortexM {
		c.active = record.Bank
	}
	sp := c.banks[c.active]
	if c.inferred {
		c.banks[c.active] += uint64(next.change)
	}
	return sp
}
