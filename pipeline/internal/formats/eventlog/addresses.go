package eventlog

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"

	"emutrace/pipeline/internal/diag"
	"emutrace/pipeline/internal/event"
)

var errNoBase = errors.New("cannot tell whether the addresses without 0x are hex or decimal")

// address is the two ways to read an address's digits.
type address struct {
	hex, decimal           uint64
	canBeHex, canBeDecimal bool
	prefixed               bool // with 0x, which says nothing of the log's other addresses
}

func parseAddress(text string) (address, error) {
	digits, prefixed := strings.CutPrefix(strings.ToLower(text), "0x")
	hex, hexErr := strconv.ParseUint(digits, 16, 64)
	decimal, decimalErr := strconv.ParseUint(text, 10, 64)
	if hexErr != nil && decimalErr != nil {
		return address{}, fmt.Errorf("the address %.40q is not a 64-bit number", text)
	}
	padded := len(text) > 1 && text[0] == '0'
	return address{
		hex: hex, decimal: decimal, prefixed: prefixed,
		canBeHex: hexErr == nil, canBeDecimal: decimalErr == nil && (!padded || hexErr != nil),
	}, nil
}

// needsBase is false of an address that is the same in a hex log and a decimal one.
func (a address) needsBase() bool { return !a.prefixed && (a.hex > 9 || a.decimal > 9) }

// locate returns the function at an address. All addresses without 0x have one base.
func (r *reader) locate(text string) (event.Method, error) {
	a, err := parseAddress(text)
	switch {
	case err != nil:
		return event.Method{}, err
	case r.survey != nil:
		return event.Method{Unnamed: true}, r.survey.add(a, r.AtAddress)
	case !a.needsBase():
		return r.AtAddress(a.hex), nil
	case r.base == 0 && !a.canBeDecimal:
		r.base = 16
	case r.base == 0:
		if r.base, err = r.findBase(); err != nil {
			return event.Method{}, err
		}
	}
	switch {
	case r.base == 16 && a.canBeHex:
		return r.AtAddress(a.hex), nil
	case r.base == 10 && a.canBeDecimal:
		return r.AtAddress(a.decimal), nil
	}
	return event.Method{}, fmt.Errorf("the address %s is not in base %d, as others are; write each in hex after 0x", text, r.base)
}

// findBase reads the whole log for the base of its addresses.
func (r *reader) findBase() (int, error) {
	again, err := r.Reopen()
	if err != nil {
		return 0, fmt.Errorf("%w, as %w; write each in hex after 0x, or give the log as a file", errNoBase, err)
	}
	defer again.Close()
	var survey baseSurvey
	ahead := Source{In: again, AtAddress: r.AtAddress, Improve: keepName, Forgive: refuse, survey: &survey}
	err = ahead.Read(new(event.Table), event.Discard{})
	// A fault in the log is left to the reading proper, which will come to it too.
	if err != nil && !diag.IsDamage(err) && !diag.IsLimit(err) {
		return 0, fmt.Errorf("%w: %w", errNoBase, err)
	}
	return survey.base(r.table)
}

func keepName(*event.Method) {}
func refuse(err error) error { return err }

// NeedsReopening reports whether the start of a log already calls for [Source.Reopen].
func NeedsReopening(head []byte) bool {
	return errors.Is(readHead(head, new(event.Table)), errNoBase)
}

// readHead reads the start of a log, with no symbols.
func readHead(head []byte, table *event.Table) error {
	s := Source{
		In: bytes.NewReader(head), Improve: keepName, Forgive: refuse,
		Reopen:    func() (io.ReadCloser, error) { return nil, errors.ErrUnsupported },
		AtAddress: func(uint64) event.Method { return event.Method{} },
	}
	return s.Read(table, event.Discard{})
}

// baseSurvey gathers what a log's distinct addresses say of their base.
type baseSurvey struct {
	provenHex, provenDecimal bool
	hex, decimal             hits
}

// hits counts the addresses that, read in one base, lie in a function and at the start of one.
type hits struct{ inside, starts int }

// errProvenHex ends a survey early.
var errProvenHex = errors.New("the addresses are hex")

func (s *baseSurvey) add(a address, functionAt func(uint64) event.Method) error {
	switch {
	case !a.needsBase():
	case !a.canBeDecimal:
		s.provenHex = true
		return errProvenHex
	case !a.canBeHex:
		s.provenDecimal = true
	default:
		s.hex.add(a.hex, functionAt(a.hex))
		s.decimal.add(a.decimal, functionAt(a.decimal))
	}
	return nil
}

func (h *hits) add(address uint64, function event.Method) {
	if function.Unnamed {
		return
	}
	h.inside++
	const thumbBit = 1
	if address&^thumbBit == function.Origin.Offset&^thumbBit {
		h.starts++
	}
}

// beats reports whether one base fits the symbols clearly better than another.
func (h hits) beats(other hits) bool {
	return h.inside > 2*other.inside || h.inside >= other.inside && h.starts > 2*other.starts
}

func (s *baseSurvey) base(table *event.Table) (int, error) {
	switch {
	case s.provenHex:
		return 16, nil
	case s.provenDecimal || s.decimal.beats(s.hex):
		return 10, nil
	case s.hex.beats(s.decimal):
		return 16, nil
	case s.hex.inside+s.decimal.inside == 0:
		table.Warn("the addresses without 0x were taken as decimal, as no symbol fits them; if they are hex, put 0x before each")
		return 10, nil
	}
	return 0, fmt.Errorf("%w: functions hold %d of them as hex and %d as decimal; write each in hex after 0x",
		errNoBase, s.hex.inside, s.decimal.inside)
}
