package bill

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/genaiusage/genaiusage/internal/seller"
	"github.com/genaiusage/genaiusage/internal/sheet"
)

var (
	dollarNames   = []string{"billedcost", "billed_cost", "amount_value", "cost_usd", "usd", "amount_usd", "total_usd", "spend_usd", "usd_amount", "dollars"}
	listNames     = []string{"listcost", "list_cost", "list_price_usd", "list_amount_value", "list_amount", "list_usd"}
	quantityNames = []string{"consumedquantity", "consumed_quantity", "quantity"}
	currencyNames = []string{"billingcurrency", "billing_currency", "amount_currency", "currency"}
	// amountName is that of dollars only if its title, or a column of currencies, says so.
	amountName = regexp.MustCompile(`^(?:total_)?(?:amount|costs?|spend)(?:(?:_in)?_usd?)?$`)
	otherUnit  = regexp.MustCompile(`^(?:total_)?(?:(?:costs?|amount|spend|usd)_)?(?:in_)?(eur|euros?|gbp|jpy|cad|aud|chf|inr|cny|brl|sek|cents|credits)$`)
)

// hasMoney reports whether a header has a column of money, in any unit.
func hasMoney(s *sheet.Sheet) bool {
	return has(s, dollarNames...) || slices.ContainsFunc(s.Names(), amountName.MatchString) || slices.ContainsFunc(s.Names(), otherUnit.MatchString)
}

// costTable is a sheet of dollars.
type costTable struct {
	*table
	usd, list, quantity, currency sheet.Column
	mark                          sheet.DecimalMark
	items                         itemReader
	wording                       wording
	// byJoinedName finds a column of FOCUS, whether it is written ServiceName or Service Name.
	byJoinedName map[string]sheet.Column
}

// parseCosts returns a page for each time that the header stands in the file.
func parseCosts(s *sheet.Sheet, from source) ([]*page, error) {
	t, err := costTableOf(s)
	if err != nil {
		return nil, s.Wrap(err)
	}
	rows := t.rowsWithoutSums()
	t.mark = sheet.DecimalMarkOf(rows, t.usd, t.list, t.quantity)
	pages, err := t.pagesOf(rows, from, t.addRow)
	if err != nil {
		return nil, err
	}
	// Each row may have been rounded by half a cent.
	return pages, t.checkSums(t.usd, 0.005, func(row *sheet.Row) (float64, bool) {
		usd, present, _ := row.Decimal(t.usd, t.mark)
		return usd, present
	})
}

func costTableOf(s *sheet.Sheet) (*costTable, error) {
	t := &costTable{
		table: tableOf(s), items: itemReader{}, byJoinedName: map[string]sheet.Column{},
		usd: s.Column(dollarNames...), list: s.Column(listNames...), quantity: s.Column(quantityNames...), currency: s.Column(currencyNames...),
	}
	for i, name := range s.Names() {
		t.byJoinedName[strings.ReplaceAll(name, "_", "")] = sheet.Column(i)
	}
	var err error
	if t.usd == sheet.Absent {
		t.usd, err = t.amounts()
	}
	switch {
	case err != nil:
		return nil, err
	case t.isFOCUS() && (t.currency == sheet.Absent || !has(s, "servicename", "service_name")):
		return nil, errors.New("a FOCUS export needs the columns BillingCurrency and ServiceName: use the file as it was exported")
	case has(s, "amount_value"):
		t.provider = openAI
	case has(s, "usage_date_utc"):
		t.provider = anthropic
	default:
		t.wording = ownWords
	}
	return t, nil
}

// amounts finds the dollars of a sheet that has money, but not under one of their usual names.
func (t *costTable) amounts() (sheet.Column, error) {
	unitless, other := sheet.Absent, ""
	for i, name := range t.Names() {
		c := sheet.Column(i)
		switch found := otherUnit.FindStringSubmatch(name); {
		case found != nil:
			other = strings.ToUpper(found[1])
		case !amountName.MatchString(name):
		case t.Currency(c) == "USD":
			return c, nil
		case t.Currency(c) != "":
			other = t.Currency(c)
		case unitless == sheet.Absent:
			unitless = c
		}
	}
	switch {
	case unitless != sheet.Absent && t.currency != sheet.Absent:
		return unitless, nil
	case other != "":
		return 0, fmt.Errorf("its amounts are in %s, and only US dollars are read: convert them, and name that column usd", other)
	}
	return 0, fmt.Errorf("the column %s does not say what unit it is in: if that is US dollars, name it usd", t.Names()[unitless])
}

func (t *costTable) addRow(p *page, row *sheet.Row, period Line) error {
	text := func(name string) string { return row.Text(t.Column(name)) }
	c := Cost{Start: period.Start, End: period.End, Provider: cmp.Or(t.provider, seller.ID(text("provider")))}
	quantity, err := t.readFigures(row, &c)
	if err != nil {
		return err
	}
	p.hasCosts = true
	if t.isFOCUS() {
		t.addFOCUS(p, row, c, quantity)
		return nil
	}
	t.items.describe(&c, text, t.wording, quantity)
	names := scope{}
	for _, column := range t.dimensions {
		if name := t.Names()[column]; ownerColumn.MatchString(name) {
			names.set(name, strings.TrimPrefix(row.Text(column), "--"))
		}
	}
	p.addCost(c, row.Line, names)
	return nil
}

// readFigures refuses a row that has lost a cell, or gained one.
func (t *costTable) readFigures(row *sheet.Row, c *Cost) (quantity float64, err error) {
	usd, isPresent, usdErr := row.Decimal(t.usd, t.mark)
	list, _, listErr := row.Decimal(t.list, t.mark)
	quantity, _, quantityErr := row.Decimal(t.quantity, t.mark)
	model, modelErr := row.Name(t.Column(append([]string{"line_item"}, modelNames...)...))
	c.USD, c.ListUSD = usd, list
	// Only OpenAI lists idle days, with blank cells.
	isIdle := t.provider == openAI && !isPresent && model == "" && row.Text(t.currency) == ""
	switch last, currencyErr := max(t.usd, t.currency), checkCurrency(row.Text(t.currency)); {
	case row.IsShort(last) && !isIdle:
		return 0, row.Wrap(fmt.Errorf("it ends before %s, as if the file were cut off", t.Names()[last]))
	case row.IsWide() && !isIdle && int(t.usd) < len(t.Names())-1:
		return 0, row.Wrap(sheet.ErrTooWide)
	case currencyErr != nil:
		return 0, row.Wrap(currencyErr)
	case !isAmount(usd) || !isAmount(list):
		return 0, row.Wrap(errors.New("its amount is too large to be one of dollars"))
	case !isPresent && !isIdle && usdErr == nil:
		return 0, row.Wrap(fmt.Errorf("it has no %s: write 0 if nothing was charged", t.Names()[t.usd]))
	}
	return quantity, cmp.Or(usdErr, listErr, quantityErr, modelErr)
}
