package change

import (
	"encoding/binary"
	"hash"
	"maps"
	"slices"
	"strconv"
)

// A digester hashes named values, and nothing at all for a zero value. Lengths
// keep one value from running into the next.
type digester struct {
	hash    hash.Hash
	written bool
}

func (d *digester) put(name string, value []byte) {
	head := binary.AppendUvarint(make([]byte, 0, 64), uint64(len(name)))
	head = binary.AppendUvarint(append(head, name...), uint64(len(value)))
	d.hash.Write(head)
	d.hash.Write(value)
	d.written = true
}

func (d *digester) bytes(name string, value []byte) {
	if len(value) > 0 {
		d.put(name, value)
	}
}

func (d *digester) text(name, value string) { d.bytes(name, []byte(value)) }

func (d *digester) number(name string, value int32) {
	if value != 0 {
		d.text(name, strconv.Itoa(int(value)))
	}
}

func (d *digester) flag(name string, value bool) {
	if value {
		d.put(name, nil)
	}
}

func (d *digester) list(name string, values []string) {
	for _, value := range values {
		d.put(name, []byte(value))
	}
}

func (d *digester) pairs(m map[string]string) {
	for _, key := range slices.Sorted(maps.Keys(m)) {
		d.put(key, []byte(m[key]))
	}
}

// finish returns the sum, and starts afresh.
func (d *digester) finish() []byte {
	sum := d.hash.Sum(nil)
	d.hash.Reset()
	d.written = false
	return sum
}
