package eventlog

import (
	"errors"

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
