package eventlog

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"emutrace/pipeline/internal/diag"
	"emutrace/pipeline/internal/event"
)

var (
	errNoBase    = errors.New("cannot tell whether the addresses without 0x are hex or decimal")
	errProvenHex = errors.New("the addresses are hex") // ends a survey early
)

func (r *reader) methodAt(address []byte) (event.MethodID, error) {
	m, err := r.locate(string(address))
	if id, known := r.byOffset[m.Origin.Offset]; known || err != nil {
		return id, err
	}
	id, err := r.table.AddMethod(m)
	r.byOffset[m.Origin.Offset] = id
	return id, err
}

// locate returns the function at an address. All addresses without 0x have one base.
func (r *reader) locate(address string) (event.Method, error) {
	digits, prefixed := strings.CutPrefix(strings.ToLower(address), "0x")
	hex, hexErr := strconv.ParseUint(digits, 16, 64)
	decimal, decimalErr := strconv.ParseUint(address, 10, 64)
	canBeHex := hexErr == nil
	canBeDecimal := decimalErr == nil && (address[0] != '0' || !canBeHex)
	needsBase := !prefixed && (hex > 9 || decimal > 9)
	var err error
	switch {
	case !canBeHex && !canBeDecimal:
		err = fmt.Errorf("the address %.40q is not a 64-bit number", address)
	case r.survey != nil && needsBase && !canBeDecimal:
		err = errProvenHex
	case r.survey != nil:
		if needsBase {
			r.survey.provenDecimal = r.survey.provenDecimal || !canBeHex
			r.survey.hex.add(hex, r.atAddress(hex))
			r.survey.decimal.add(decimal, r.atAddress(decimal))
		}
		return event.Method{Unnamed: true}, nil
	case !needsBase:
		return r.atAddress(hex), nil
	case r.base == 0 && !canBeDecimal:
		r.base = 16
	case r.base == 0:
		r.base, err = r.findBase()
	}
	switch {
	case err != nil:
		return event.Method{}, err
	case r.base == 16 && canBeHex:
		return r.atAddress(hex), nil
	case r.base == 10 && canBeDecimal:
		return r.atAddress(decimal), nil
	}
	return event.Method{}, fmt.Errorf("the address %s is not in base %d, as others are; write each in hex after 0x",
		address, r.base)
}

// findBase reads the whole log for the base of its addresses.
func (r *reader) findBase() (int, error) {
	again, err := r.open()
	if err != nil {
		return 0, fmt.Errorf("%w, as %w; write each in hex after 0x, or give the log as a file", errNoBase, err)
	}
	defer again.Close()
	var s baseSurvey
	dryRun := log{atAddress: r.atAddress}.newReader(new(event.Table))
	dryRun.survey = &s
	// Damage and limits are left to the reading proper, which will come to them too.
	switch err := dryRun.read(again); {
	case errors.Is(err, errProvenHex):
		return 16, nil
	case err != nil && !diag.IsDamage(err) && !isLimit(err):
		return 0, fmt.Errorf("%w: %w", errNoBase, err)
	case s.provenDecimal || s.decimal.beats(s.hex):
		return 10, nil
	case s.hex.beats(s.decimal):
		return 16, nil
	case s.hex.inside+s.decimal.inside == 0:
		r.table.Warn("the addresses without 0x were taken as decimal, as no symbol fits them; " +
			"if they are hex, put 0x before each")
		return 10, nil
	}
	return 0, fmt.Errorf("%w: functions hold %d of them as hex and %d as decimal; write each in hex after 0x",
		errNoBase, s.hex.inside, s.decimal.inside)
}

// baseSurvey gathers what a log's distinct addresses say of their base.
type baseSurvey struct {
	provenDecimal bool
	hex, decimal  hits
}

// hits counts the addresses that, read in one base, lie in a function and at the start of one.
type hits struct{ inside, starts int }

func (h *hits) add(address uint64, function event.Method) {
	const thumbBit = 1
	if !function.Unnamed {
		h.inside++
		if address&^thumbBit == function.Origin.Offset&^thumbBit {
			h.starts++
		}
	}
}

// beats reports whether one base fits the symbols clearly better than another.
func (h hits) beats(other hits) bool {
	return h.inside > 2*other.inside || h.inside >= other.inside && h.starts > 2*other.starts
}
