package eventlog

import (
	"bytes"
	"errors"
	"fmt"
	"strconv"

	"emutrace/pipeline/internal/event"
)

func (r *reader) findMethod(d *deed, row *[roles][]byte) (err error) {
	name, address := row[nameRole], row[addressRole]
	var known bool
	switch d.method, known = r.byName[string(name)]; {
	case known:
	case len(name) > 0 && string(name) != "-":
		m := methodNamed(unguarded(name))
		r.Improve(&m)
		d.method, err = r.table.AddMethod(m)
		r.byName[string(name)] = d.method
	case len(address) > 0 && string(address) != "-":
		// An exit gives the place of its return, which only symbols can tie to an entry.
		d.method, err = r.methodAt(address)
		d.loose = err == nil && d.action != event.Enter && (len(r.byName) > 0 || r.table.Method(d.method).Unnamed)
	case d.action == event.Enter:
		err = errors.New("an entry needs a name or an address")
	default:
		d.method = event.Innermost
	}
	return err
}

func (r *reader) methodAt(text []byte) (event.MethodID, error) {
	id, known := r.byAddress[string(text)]
	if known {
		return id, nil
	}
	m, err := r.locate(string(text))
	if err != nil {
		return 0, err
	}
	if id, known = r.byOrigin[m.Origin.Offset]; !known {
		id, err = r.table.AddMethod(m)
		r.byOrigin[m.Origin.Offset] = id
	}
	if len(r.byAddress) < remembered {
		r.byAddress[string(text)] = id
	}
	return id, err
}

// locate takes an address with no 0x as hex or decimal, whichever alone makes sense.
func (r *reader) locate(text string) (event.Method, error) {
	digits, isHex := bytes.CutPrefix(bytes.ToLower([]byte(text)), []byte("0x"))
	asHex, hexErr := strconv.ParseUint(string(digits), 16, 64)
	asDecimal, decimalErr := strconv.ParseUint(text, 10, 64)
	switch {
	case isHex && hexErr == nil:
		return r.AtAddress(asHex), nil
	case hexErr != nil && decimalErr != nil:
		return event.Method{}, fmt.Errorf("the address %.40q is not a 64-bit number", text)
	case decimalErr != nil || len(text) > 1 && text[0] == '0':
		if r.base == 10 {
			return event.Method{}, fmt.Errorf("the address %s is hex, and earlier ones were taken as decimal; put 0x before each", text)
		}
		r.base = 16
	case r.base == 0 && asHex != asDecimal:
		inHex, inDecimal := !r.AtAddress(asHex).Unnamed && hexErr == nil, !r.AtAddress(asDecimal).Unnamed
		if inHex && inDecimal {
			return event.Method{}, fmt.Errorf("the address %s is in a function both as decimal and as hex; write each in hex after 0x", text)
		}
		if r.base = 10; inHex {
			r.base = 16
		}
	}
	if r.base == 16 {
		return r.AtAddress(asHex), hexErr
	}
	return r.AtAddress(asDecimal), nil
}
