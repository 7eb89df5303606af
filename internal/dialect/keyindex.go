package dialect

import (
	"math/bits"

	"go.opentelemetry.io/otel/attribute"
)

// keyIndex finds the meaning of a key. Every attribute of every span is looked
// up, and a map would take three times as long, since it hashes the whole key.
type keyIndex struct {
	// lengths has, for each first byte, a bit for each length of key. That rules
	// out most keys of other conventions.
	lengths [256]uint64
	// slots is a hash table with linear probing. Its length is a power of two.
	slots []*meaning
}

func newKeyIndex(all []*meaning) *keyIndex {
	x := &keyIndex{slots: make([]*meaning, 8<<bits.Len(uint(len(all))))}
	for _, m := range all {
		x.lengths[m.key[0]] |= lengthBit(m.key)
		*x.slot(m.key) = m
	}
	return x
}

func lengthBit(key attribute.Key) uint64 { return 1 << (len(key) & 63) }

// slot returns where key stands, or else the free place where it would.
func (x *keyIndex) slot(key attribute.Key) **meaning {
	n := len(key)
	sample := uint32(n) | uint32(key[n/2])<<8 | uint32(key[n*3/4])<<16 | uint32(key[n-1])<<24
	for i := int(sample * 0x9e3779b1 >> 12); ; i++ {
		if slot := &x.slots[i&(len(x.slots)-1)]; *slot == nil || (*slot).key == key {
			return slot
		}
	}
}

func (x *keyIndex) lookup(key attribute.Key) *meaning {
	if key == "" || x.lengths[key[0]]&lengthBit(key) == 0 {
		return nil
	}
	return *x.slot(key)
}
