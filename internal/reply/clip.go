package reply

import "errors"

// clipper reads JSON with the ends of its long strings left out. The decoder holds
// each token whole, and an image is one string of many megabytes.
type clipper struct {
	rest                []byte
	inString, isEscaped bool
	// length is that of the string so far.
	length int
}

const (
	// maxString is far above any name or id.
	maxString = 256
	// clipped is the length from which a string's bytes are left out. An escape that
	// begins before maxString has ended by then, and a later one is left out whole.
	clipped = maxString + len(`\u0000`)
)

// errStarved makes the decoder return. It carries on from the same place when it is called again.
var errStarved = errors.New("no more bytes yet")

func (c *clipper) Read(p []byte) (n int, err error) {
	used := 0
	for ; used < len(c.rest) && n < len(p); used++ {
		b := c.rest[used]
		c.advance(b)
		if c.length <= clipped {
			p[n] = b
			n++
		}
	}
	c.rest = c.rest[used:]
	if n == 0 {
		return 0, errStarved
	}
	return n, nil
}

func (c *clipper) advance(b byte) {
	switch {
	case c.isEscaped:
		c.isEscaped = false
	case b == '"':
		c.inString, c.length = !c.inString, 0
	case b == '\\':
		c.isEscaped = true
		if c.length >= maxString {
			c.length = clipped
		}
	}
	if c.inString {
		c.length = min(c.length, clipped) + 1
	}
}
