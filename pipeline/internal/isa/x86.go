package isa

func describeX86(d *Decoder, c *Code, sizes []uint32) {
	start := 0
	for _, size := range sizes[:len(sizes)-1] {
		start += int(size)
	}
	x := parseX86(d.bytes[start:])
	if start+x.size > len(d.bytes) {
		return
	}
	switch op := x.opcode; {
	case op == 0xe8: // call
		c.goTo(Call, c.End(), x.immediate)
	case op == 0xe9, op == 0xeb: // jmp
		c.goTo(Branch, c.End(), x.immediate)
	case op&^0xf == 0x70, op&^0xf == map0F<<8|0x80, op&^3 == 0xe0: // jcc; loop, jrcxz
		c.branchIf(true, c.End(), x.immediate)
	case op == 0xc2, op == 0xc3, op == 0xca, op == 0xcb: // ret, near and far
		c.Ending = Return
	case op == 0xcf, op == map0F<<8|0x07, op == map0F<<8|0x35: // iret, sysret, sysexit
		c.Ending = ExceptionReturn
	case op == 0xff && x.reg()&^1 == 2: // call through a register or memory
		c.Ending = Call
	case op == 0xff && x.reg()&^1 == 4: // jmp through a register or memory
		c.Ending = Jump
	case x.repeat != 0 && isStringOpcode(op):
		// QEMU runs each further round as a block of its own.
		c.branchIf(true, c.End(), -int64(x.size))
	case op == map0F<<8|0x05: // syscall
		c.Traps = true
		c.Number = constantInEAX(d.bytes[:start])
	}
}

func isStringOpcode(op int) bool {
	return op&^3 == 0x6c || op&^3 == 0xa4 || op >= 0xaa && op <= 0xaf
}

// constantInEAX returns the constant that code leaves in eax, or -1.
func constantInEAX(code []byte) int {
	number := -1
	for len(code) > 0 {
		x := parseX86(code)
		code = code[x.size:]
		inOpcode := x.rex&rexB == 0
		inRM := x.modRM&0xc7 == 0xc0 && x.rex&rexB == 0
		inReg := x.reg() == 0 && x.rex&rexR == 0
		switch op := x.opcode; {
		case !x.shortOperand && (op == 0xb8 && inOpcode || op == 0xc7 && inRM): // mov of a constant
			number = int(max(int32(x.immediate), -1))
		case !x.shortOperand && (op == 0x31 || op == 0x33) && inRM && inReg: // xor with itself
			number = 0
		case op == 0x89 && inRM, (op == 0x8b || op == 0x8d || op == 0x63) && inReg, op == 0x58 && inOpcode:
			// After a mov, lea or pop, the constant was meant for something else.
			number = -1
		}
	}
	return number
}
