// Package need refuses an option that would do nothing where it is given.
// Each option says what it needs, and each function that takes options says what it offers.
package need

import (
	"errors"
	"fmt"
	"slices"
)

// Need is something without which an option does nothing. Its text is the reason
// for refusing such an option. The zero Need is met everywhere.
type Need string

// The needs.
const (
	Calls         Need = "it needs a report, a meter provider or a call handler"
	Costs         Need = "it needs a report or a processor"
	Counters      Need = "it needs a meter provider"
	Choice        Need = "every span must count there"
	UsageFindings Need = "no finding about usage is checked there"
	ToolFindings  Need = "that finding about tools is not checked there"
	Ambiguity     Need = "no tool call id is checked there"
	Strictness    Need = "nothing that it makes stricter is checked there"
)

// If returns n if an option asks for anything. One that asks for the default is right anywhere.
func (n Need) If(asks bool) Need {
	if !asks {
		return ""
	}
	return n
}

// Label is embedded in an option.
type Label struct {
	Name  string
	Needs Need
	// Err says what is wrong with the option's arguments, if anything is.
	Err error
}

func (l Label) label() Label { return l }

// Place is a function that takes options.
type Place struct {
	Name   string
	Offers []Need
}

// check returns nil for an option that has no label.
func (p Place) check(option any) error {
	labelled, ok := option.(interface{ label() Label })
	if !ok {
		return nil
	}
	switch l := labelled.label(); {
	case l.Err != nil:
		return fmt.Errorf("genaiusage: %s: %w", l.Name, l.Err)
	case l.Needs != "" && !slices.Contains(p.Offers, l.Needs):
		return fmt.Errorf("genaiusage: %s does nothing in %s, since %s", l.Name, p.Name, l.Needs)
	}
	return nil
}

// Accept returns the options that work in a place, and an error that names each of the others.
func Accept[O any](in Place, opts []O) (accepted []O, err error) {
	var refusals []error
	for _, o := range opts {
		if refusal := in.check(o); refusal != nil {
			refusals = append(refusals, refusal)
		} else {
			accepted = append(accepted, o)
		}
	}
	return accepted, errors.Join(refusals...)
}
