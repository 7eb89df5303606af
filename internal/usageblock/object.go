package usageblock

import (
	"math"

	"github.com/tidwall/gjson"

	"github.com/genaiusage/genaiusage/internal/figure"
)

// object holds the members of a JSON object that are not null. Most of the keys that
// are asked for are absent, and gjson would search the whole text for each of them.
type object []member

type member struct{ name, raw string }

// roomForMembers is enough for the blocks of most providers.
const roomForMembers = 16

// objectOf appends to room. Anything but an object has no members.
func objectOf(value gjson.Result, room object) object {
	if !value.IsObject() {
		return room
	}
	for name, v := range value.ForEach {
		if v.Type != gjson.Null {
			room = append(room, member{name.Str, v.Raw})
		}
	}
	return room
}

// raw returns the JSON of the first of the names that o has.
func (o object) raw(names ...string) string {
	for _, name := range names {
		for i := range o {
			if o[i].name == name {
				return o[i].raw
			}
		}
	}
	return ""
}

func (o object) has(names ...string) bool { return o.raw(names...) != "" }

func (o object) get(names ...string) gjson.Result { return gjson.Parse(o.raw(names...)) }

// within appends to room the members of all the objects that o has under the names.
func (o object) within(names []string, room object) object {
	for _, name := range names {
		room = objectOf(o.get(name), room)
	}
	return room
}

// count returns the largest count under any of the names, which are spellings of
// one thing. A server that writes several may leave some of them zero.
func (o object) count(names ...string) (largest figure.Count) {
	for _, name := range names {
		if raw := o.raw(name); raw != "" {
			largest = max(largest, figure.Parse(raw))
		}
	}
	return largest
}

// part is like count, for what is not worth keeping if it is zero.
func (o object) part(names ...string) figure.Count { return figure.Positive(o.count(names...).N()) }

// partWithin is like part, for a path into what o has under any of the outer names.
func (o object) partWithin(path string, outer ...string) figure.Count {
	if raw := o.raw(outer...); raw != "" {
		return figure.Positive(figure.Parse(gjson.Get(raw, path).Raw).N())
	}
	return 0
}

// maxNanodollars is a million dollars, which no one call costs.
const maxNanodollars = 1e15

// nanodollars reads an amount in units of the given worth.
func nanodollars(amount gjson.Result, perUnit float64) figure.Count {
	n := math.Round(amount.Num * perUnit)
	if amount.Type != gjson.Number || n < 0 || n > maxNanodollars {
		return 0
	}
	return figure.Of(int64(n))
}
