package main

import (
	"errors"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/genaiusage/genaiusage"
	"github.com/genaiusage/genaiusage/internal/english"
	"github.com/genaiusage/genaiusage/internal/finding"
	"github.com/genaiusage/genaiusage/internal/sheet"
	"github.com/genaiusage/genaiusage/price"
)

// This file reads the value of each flag.

func (o *options) setTrace(id string) error {
	o.trace, o.tree = strings.ToLower(id), true
	if id == "" || len(id) > 32 || strings.Trim(o.trace, "0123456789abcdef") != "" {
		return errors.New("want up to 32 hex digits")
	}
	return nil
}

func setCount(c *genaiusage.Count) func(string) error {
	return func(text string) error {
		n, err := strconv.ParseUint(strings.ReplaceAll(text, ",", ""), 10, 63)
		if err != nil || strings.Contains(text, ",") && text != english.Number(int64(n)) {
			return errors.New("want a whole number of tokens")
		}
		*c = genaiusage.Tokens(int64(n))
		return nil
	}
}

// parseShare returns NaN for a text that is no number.
func parseShare(text string) float64 {
	number, percent := strings.CutSuffix(text, "%")
	share, err := strconv.ParseFloat(number, 64)
	if err != nil {
		return math.NaN()
	} else if percent {
		return share / 100
	}
	return share
}

func (o *options) setTolerance(text string) error {
	share := parseShare(text)
	o.tolerance = &share
	if share >= 0 && share < 1 {
		return nil
	}
	return errors.New("want a share below 100%, such as 2% or 0.02")
}

// setMaxIncrease refuses a bare 10, which may be meant as 10% and would allow 1,000%.
func (o *options) setMaxIncrease(text string) error {
	share := parseShare(text)
	o.maxIncrease = &share
	if share >= 0 && (share < 1 || share < 1e6 && strings.HasSuffix(text, "%")) {
		return nil
	}
	return errors.New("want a share, such as 10% or 0.1")
}

var typedDollars = regexp.MustCompile(`^\$?((\d{1,11}|[1-9]\d{0,2}(,\d{3}){1,2})(\.\d+)?|\.\d+)$`)

func setDollars(usd **float64) func(string) error {
	return func(text string) error {
		if !typedDollars.MatchString(text) {
			return errors.New("want US dollars, such as 5003.20")
		}
		amount, err := strconv.ParseFloat(strings.NewReplacer("$", "", ",", "").Replace(text), 64)
		*usd = &amount
		return err
	}
}

func (o *options) setSampleRate(text string) error {
	o.sampleRate = parseShare(text)
	if o.sampleRate >= 1e-9 && o.sampleRate <= 1 {
		return nil
	}
	return errors.New("want the share of traces that were kept, such as 10% or 0.1")
}

func setTime(t *time.Time) func(string) error {
	return func(text string) error {
		date, ok := sheet.ParseDate(text)
		if *t = date.Time; !ok {
			return errors.New("want a date such as 2026-12-01, or a time such as 2026-12-01T14:00")
		}
		return nil
	}
}

func (o *options) checkPeriod() error {
	if !o.until.IsZero() && !o.until.After(o.since) {
		return errors.New("--until must be after --since: it is the first moment that is left out")
	}
	return nil
}

func (o *options) addBreakdown(by string) error {
	if slices.Contains(keysOf(by), "") {
		return errors.New("want a key, or several with commas between them")
	}
	if !slices.Contains(o.by, by) {
		o.by = append(o.by, by)
	}
	return nil
}

func (o *options) loadPrices() (err error) {
	switch o.pricesFile {
	case "none":
	case "", "builtin":
		o.prices, o.pricesFile = price.Builtin(), ""
	default:
		o.prices, err = price.LoadFile(o.pricesFile)
	}
	return err
}

func (o *options) addKey(text string) error {
	k := &o.keys
	counter, key, _ := strings.Cut(text, "=")
	list := map[string]*[]string{"input": &k.Input, "output": &k.Output, "cache_read": &k.CacheRead, "cache_write": &k.CacheWrite, "reasoning": &k.Reasoning}[counter]
	if list == nil {
		return errors.New("want input, output, cache_read, cache_write or reasoning, then = and an attribute key")
	}
	*list = append(*list, key)
	return nil
}

func (o *options) ignore(list string) error {
	for item := range strings.SplitSeq(list, ",") {
		parts := strings.SplitN(item, ":", 2)
		if err := o.hide(parts[0], parts[1:]); err != nil {
			return err
		}
	}
	return nil
}

func (o *options) hide(name string, scopes []string) error {
	o.configured = append(o.configured, genaiusage.Ignore(genaiusage.Rule(name), scopes...))
	return finding.CheckRule(name)
}

func (o *options) setFailOn(level string) error {
	i := slices.Index([]string{"info", "warning", "error", "never"}, level)
	if i < 0 {
		return errors.New("want info, warning, error or never")
	}
	o.failOn = genaiusage.Severity(i)
	return nil
}

func (o *options) setInvoice(text string) error {
	if err := setDollars(&o.invoice)(text); err != nil || *o.invoice > 0 {
		return err
	}
	return errors.New("want an amount above zero")
}
