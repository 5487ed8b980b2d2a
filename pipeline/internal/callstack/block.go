package callstack

import (
	"math"

	"emutrace/pipeline/internal/event"
	"emutrace/pipeline/internal/isa"
	"emutrace/pipeline/internal/naming"
)

// block is classified once, and located once, when it first runs. Whether an
// execution changes the stack then takes one comparison: it does not if its
// function equals the previous block's quietIn.
type block struct {
	function uint32 // the site's function ID; 0 until located
	quietIn  uint32
	isa.Block
	site *site
}

// nowhere is the quietIn of a block that may call or return.
const nowhere = math.MaxUint32

// site is an address at which a frame can begin.
type site struct {
	naming.Location
	address uint64
	kernel  bool
	entry   bool
	named   bool // method is set
	method  event.MethodID
}

func newSite(at naming.Location, address uint64) *site {
	return &site{Location: at, address: address, kernel: at.Kind == event.Kernel, entry: at.Entry()}
}

func (k *block) locate(s *site) {
	k.site, k.function, k.quietIn = s, s.ID, nowhere
	if k.Ending == isa.FallThrough || k.Ending == isa.Branch {
		k.quietIn = s.ID
	}
}
