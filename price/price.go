// Package price gives the cost of model calls, for [genaiusage.WithPrices].
//
// The built-in figures are from genai-prices (github.com/pydantic/genai-prices), which is
// copyright Pydantic Services Inc. and under the MIT License. They are list prices for
// ordinary requests: a discount, a batch or a faster tier of service is not in them.
package price

import (
	_ "embed" // for the built-in table
	"encoding/json"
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

	found sync.Map // from a name to a *model, which is nil if there is none
	names atomic.Int64
}

type catalog interface{ find(name) *model }

type name struct{ provider, model string }

//go:generate ../scripts/prices

//go:embed builtin.json
var builtinJSON []byte

type datedProviders struct {
	Date      day
	Providers providers
}

var builtinFile = sync.OnceValue(func() (file datedProviders) {
	if err := json.Unmarshal(builtinJSON, &file); err != nil {
		panic(err) // a test reads the same file
	}
	return file
})

var builtin = sync.OnceValue(func() *Table {
	return &Table{catalogs: []catalog{builtinFile().Providers}, date: time.Time(builtinFile().Date)}
})

// Builtin returns the list prices of the main providers, as of [Table.Date].
func Builtin() *Table { return builtin() }

// Load reads a team's own rates. They win, and the built-in ones fill the rest.
//
// The input is JSON in the format of genai-prices, or CSV in dollars a million tokens:
//
//	model,input,output,cache_read,cache_write
//	acme-large,2.50,10,0.25,
//
// A model with no date stands for all its dates. A cache that has no rate costs as much as other input.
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

// Price returns what a call costs, and false if its model has no rate for its tokens.
func (t *Table) Price(c genaiusage.Charge) (usd float64, ok bool) {
	if t == nil {
		return 0, false
	}
	m := t.find(name{c.Provider, c.Model})
	if m == nil {
		return 0, false
	}
	if c.At.IsZero() {
		c.At = t.date
	}
	return m.ratesAt(c.At).price(&c)
}

// HasOwnRate reports whether a model's rate is from the input of [Load], and not a built-in one.
func (t *Table) HasOwnRate(provider, model string) bool {
	return t != nil && len(t.catalogs) > 1 && t.catalogs[0].find(name{provider, model}) != nil
}

// maxNames bounds the names whose model is remembered.
const maxNames = 4096

func (t *Table) find(n name) (m *model) {
	if known, ok := t.found.Load(n); ok {
		m, _ = known.(*model)
		return m
	}
	for i := 0; i < len(t.catalogs) && m == nil; i++ {
		m = t.catalogs[i].find(n)
	}
	if t.names.Add(1) <= maxNames {
		t.found.Store(n, m)
	}
	return m
}
