// Package price gives the cost of model calls, for [genaiusage.WithPrices].
//
// The built-in figures are from genai-prices (github.com/pydantic/genai-prices), which is
// copyright Pydantic Services Inc. and under the MIT License. They are list prices, for each tier of
// service and each kind of token. A team's discount is not in them.
package price

import (
	"errors"
	"fmt"
	"io"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"github.com/genaiusage/genaiusage"
	"github.com/genaiusage/genaiusage/internal/sheet"
)

// Table holds rates. It is safe for concurrent use. The zero Table has none.
type Table struct {
	// catalogs are searched in order.
	catalogs []catalog
	date     time.Time

	found sync.Map // from a name to its offers
	names atomic.Int64
}

// catalog returns nil if it has no rates for a model.
type catalog interface{ find(name) *model }

type name struct{ provider, host, model string }

var builtin = sync.OnceValue(func() *Table {
	return &Table{catalogs: []catalog{builtinList().Providers}, date: time.Time(builtinList().Date)}
})

// Builtin returns the list prices of the providers, as of [Table.Date].
func Builtin() *Table { return builtin() }

// Load reads a team's own rates. They win, and the built-in ones fill the rest.
//
// The input is JSON in the format of genai-prices, or CSV in dollars a million tokens:
//
//	model,input,output,cache_read,cache_write
//	acme-large,2.50,10,0.25,
//
// A model with no date stands for all its dates. A cache that has no rate costs as much as other input.
// The columns provider and tier say which calls a row is for, and docs/prices.md lists the other rates.
// A column that is not understood is an error.
func Load(in io.Reader) (*Table, error) {
	if in == nil {
		return nil, errors.New("prices: there is nothing to read")
	}
	own, err := readCatalog(in)
	if err != nil {
		return nil, fmt.Errorf("prices: %w", err)
	}
	return &Table{catalogs: append([]catalog{own}, Builtin().catalogs...), date: Builtin().date}, nil
}

// LoadFile is [Load] of a file.
func LoadFile(path string) (*Table, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, fmt.Errorf("prices: %w", err)
	}
	t, err := Load(f)
	if err = errors.Join(err, f.Close()); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return t, nil
}

func readCatalog(in io.Reader) (catalog, error) {
	text, err := sheet.ReadText(in)
	switch {
	case err != nil:
		return nil, err
	case sheet.IsJSON(text):
		return parseProviders(text)
	}
	return parseCSV(text)
}

// Date returns the day on which the built-in rates were taken.
func (t *Table) Date() time.Time { return t.date }

// Price returns what a call costs, and false if there is no rate for its model, its tier, a kind of its tokens or a fee.
func (t *Table) Price(c genaiusage.Charge) (usd float64, ok bool) {
	if t == nil {
		return 0, false
	}
	if c.At.IsZero() {
		c.At = t.date
	}
	for _, m := range t.find(name{c.Provider, c.Host, c.Model}) {
		if r, ok := m.ratesFor(&c); ok {
			return r.price(&c, m)
		}
		if len(m.Prices) > 0 {
			break // the list price of a tier is not that of a team which has its own for the model
		}
	}
	return 0, false
}

// HasOwnRate reports whether a model's rate is from the input of [Load], and not a built-in one.
func (t *Table) HasOwnRate(provider, model string) bool {
	if t == nil || len(t.catalogs) < 2 {
		return false
	}
	m := t.catalogs[0].find(name{provider: provider, model: model})
	return m != nil && len(m.Prices) > 0
}

// maxNames bounds the names whose model is remembered.
const maxNames = 4096

// find returns the model in each catalog that has it.
func (t *Table) find(n name) (offers []*model) {
	if known, ok := t.found.Load(n); ok {
		offers, _ = known.([]*model)
		return offers
	}
	for _, c := range t.catalogs {
		if m := c.find(n); m != nil {
			offers = append(offers, m)
		}
	}
	if t.names.Add(1) <= maxNames {
		t.found.Store(n, offers)
	}
	return offers
}
