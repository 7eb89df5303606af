package dialect

import (
	"errors"
	"fmt"
	"slices"

	"github.com/genaiusage/genaiusage/internal/figure"
)

// Custom is a team's own spellings and habits.
type Custom struct {
	Keys             [figure.Counters][]string
	Cache, Reasoning Declared
}

// Declared is what a user says of a part of a count, by instrumentation scope.
type Declared struct{ Outside, Inside []string }

// Add appends all of more to c.
func (c *Custom) Add(more *Custom) {
	for i := range c.Keys {
		c.Keys[i] = append(c.Keys[i], more.Keys[i]...)
	}
	c.Cache.add(more.Cache)
	c.Reasoning.add(more.Reasoning)
}

func (d *Declared) add(more Declared) {
	d.Outside, d.Inside = append(d.Outside, more.Outside...), append(d.Inside, more.Inside...)
}

// Validate names everything in c that contradicts itself.
func (c *Custom) Validate() error {
	var errs []error
	all := slices.Concat(c.Keys[:]...)
	for i, key := range all {
		if key == "" || slices.Contains(all[:i], key) {
			errs = append(errs, fmt.Errorf("keys: %q is empty, or is given twice", key))
		}
	}
	for _, d := range [...]Declared{c.Cache, c.Reasoning} {
		for _, scope := range d.Outside {
			if slices.Contains(d.Inside, scope) {
				errs = append(errs, fmt.Errorf("keys: scope %q is declared both exclusive and inclusive", scope))
			}
		}
	}
	return errors.Join(errs...)
}

// settle takes the user's word for a part that the span's own numbers leave open.
func (d *Declared) settle(p *part, scope string) {
	switch {
	case slices.Contains(d.Outside, scope):
		p.assume(0)
	case slices.Contains(d.Inside, scope):
		p.assume(1)
	}
}
