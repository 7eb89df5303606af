package reply

import "errors"

// clipper reads JSON with the ends of its long strings left out. The decoder holds
// each token whole, and an image is one string of many megabytes.
type clipper struct {
	rest  []byte
	place place
}

// place is where a byte of JSON stands.
type place struct {
	inString, isEscaped bool
	// length is that of the string so far.
	length int64
}

const (
	// maxString is far above any name or id.
	maxString = 256
	// clipped is the length from which a string's bytes are left out. An escape that
	// begins before maxString has ended by then, and a later one is left out whole.
	clipped = maxString + int64(len(`\u0000`))
)

// errStarved makes the decoder return. It carries on from the same place when it is called again.
var errStarved = errors.New("no more bytes yet")

func (c *clipper) Read(p []byte) (n int, err error) {
	rest, at := c.rest, c.place
	for ; len(rest) > 0 && n < len(p); rest = rest[1:] {
		at = at.after(rest[0])
		if at.length <= clipped {
			p[n] = rest[0]
			n++
		}
	}
	c.rest, c.place = rest, at
	if n == 0 {
		return 0, errStarved
	}
	return n, nil
}

func (p place) after(b byte) place {
	switch {
	case b == '"' && !p.isEscaped:
		return place{inString: !p.inString}
	case !p.inString:
		return p
	case b != '\\' || p.isEscaped:
		return place{true, false, p.length + 1}
	case p.length < maxString:
		return place{true, true, p.length + 1}
	}
	return place{true, true, clipped + 1}
}
