package bill

import (
	"cmp"
	"errors"
	"fmt"
	"strconv"

	"github.com/tidwall/gjson"
)

// addCost adds a result of a cost API. Anthropic's analytics has the words of a row apart, in its group.
func (r *jsonReader) addCost(p *page, fields, group map[string]gjson.Result, period *Line) (err error) {
	text := func(name string) string { return cmp.Or(fields[name].String(), group[name].String()) }
	c := Cost{Start: period.Start, End: period.End, Provider: period.Provider}
	if fields["amount"].Type == gjson.Null {
		return errors.New("a result has no amount")
	}
	if fields["amount"].IsObject() != (c.Provider == openAI) {
		return errors.New("its amount may be dollars or cents, since it is not laid out as OpenAI's or Anthropic's: use the file as it was exported")
	}
	if c.USD, err = dollarsOf(fields["amount"], text("currency"), c.Provider); err != nil {
		return err
	}
	if c.ListUSD, err = dollarsOf(fields["list_amount"], text("currency"), c.Provider); err != nil {
		return err
	}
	r.items.describe(&c, text, providersWords, fields["quantity"].Float())
	names := scope{}
	for name, value := range group {
		// The rows of one period are spread over the pages. Other exports spell these values otherwise, so they get a name of their own.
		names.set("group."+name, value.String())
	}
	for _, all := range []map[string]gjson.Result{fields, group} {
		for name, value := range all {
			if ownerColumn.MatchString(name) {
				names.set(name, value.String())
			}
		}
	}
	p.addCost(c, r.line, names)
	return nil
}

// dollarsOf reads an amount, which OpenAI gives in dollars and Anthropic in cents. Null is zero.
func dollarsOf(amount gjson.Result, currency, provider string) (float64, error) {
	if amount.Type == gjson.Null {
		return 0, nil
	}
	if amount.IsObject() {
		amount, currency = amount.Get("value"), amount.Get("currency").String()
	}
	n, err := strconv.ParseFloat(amount.String(), 64)
	if err != nil || !isAmount(n) {
		return 0, fmt.Errorf("an amount is %.40s, which is no number", cmp.Or(amount.Raw, "missing"))
	}
	if provider == anthropic {
		n /= 100
	}
	return n, checkCurrency(currency)
}
