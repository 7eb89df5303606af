package sheet

import (
	"regexp"
	"strconv"
	"strings"
)

// DecimalMark is the point or the comma that a sheet writes before a fraction. It is empty if the sheet does not show which.
type DecimalMark string

var (
	withPoint = regexp.MustCompile(`^(\d*|[1-9]\d{0,2}(,\d{3})+|[1-9]\d?(,\d\d)+,\d{3})(\.\d*)?([eE](-\d+|\+?0+))?$`)
	withComma = regexp.MustCompile(`^(\d*|[1-9]\d{0,2}(\.\d{3})+)(,\d*)?([eE](-\d+|\+?0+))?$`)
	// negative matches the ways in which people and spreadsheets write a minus.
	negative = regexp.MustCompile(`^[-−–](.+)$|^\((.+)\)$|^(.+)-$`)
	// otherCurrency matches a sign or a code that is left once those of US dollars are gone.
	otherCurrency = regexp.MustCompile(`\p{Sc}|\b[A-Z]{3}\b|(?i:cents?|credits?)|[A-Z]{1,2}\$`)
	dollarSigns   = regexp.MustCompile(`(?i)US\$|\$US|USD|(^|[^A-Za-z])\$`)
)

// DecimalMarkOf goes by the cells that can be read in only one way, since one 0.5 tells what 1.234 means.
func DecimalMarkOf(rows []Row, columns ...Column) DecimalMark {
	var hasPoint, hasComma bool
	for i := range rows {
		for _, c := range columns {
			digits, _ := unsigned(rows[i].Text(c))
			if strings.ContainsAny(digits, ".,") {
				isPoint, isComma := withPoint.MatchString(digits), withComma.MatchString(digits)
				hasPoint, hasComma = hasPoint || isPoint && !isComma, hasComma || isComma && !isPoint
			}
		}
	}
	switch {
	case hasPoint == hasComma:
		return ""
	case hasPoint:
		return "."
	}
	return ","
}

func withoutDollarSigns(text string) string {
	if !strings.ContainsAny(text, "$uU") {
		return text
	}
	return dollarSigns.ReplaceAllString(text, "$1")
}

// Currency returns the one that the title of a column names, as "USD" for "Cost ($)" and "€" for "Cost (€)". It is empty if there is none.
func (s *Sheet) Currency(c Column) string {
	rest := withoutDollarSigns(s.Title(c))
	if other := otherCurrency.FindString(rest); other != "" || rest == s.Title(c) {
		return other
	}
	return "USD"
}

func unsigned(text string) (digits string, sign float64) {
	digits = strings.TrimPrefix(decoration.Replace(withoutDollarSigns(text)), "+")
	if parts := negative.FindStringSubmatch(digits); parts != nil {
		return parts[1] + parts[2] + parts[3], -1
	}
	return digits, 1
}

// hasCents reports whether a number such as 1.23450E+03 has its digits down to the hundredths.
func hasCents(digits string) bool {
	parts := scientific.FindStringSubmatch(digits)
	if parts == nil {
		return false
	}
	exponent, _ := strconv.Atoi(parts[2]) // it is one or two digits
	return len(parts[1])-len("1.") >= exponent+2
}

// Decimal returns an amount of US dollars or a quantity, which may be negative, and whether the cell has one.
func (r *Row) Decimal(c Column, mark DecimalMark) (n float64, present bool, err error) {
	digits, sign := unsigned(r.Text(c))
	if digits == "" || digits == "-" || digits == "--" || strings.EqualFold(digits, "null") {
		return 0, false, nil
	}
	if _, err := r.Name(c); err != nil {
		return 0, false, err
	}
	if currency := otherCurrency.FindString(withoutDollarSigns(r.Text(c))); currency != "" {
		return 0, false, r.Fail(c, "is in "+currency+", and only US dollars are read")
	}
	isPoint, isComma := withPoint.MatchString(digits), withComma.MatchString(digits)
	if isPoint && isComma && strings.ContainsAny(digits, ".,") {
		if mark == "" && strings.Contains(digits, ",") != r.sheet.commaIsDecimal {
			return 0, false, r.Fail(c, "may be thousands or a fraction: write it without a mark for thousands, and with two decimals or four")
		}
		isPoint = mark == "." || mark == "" && !r.sheet.commaIsDecimal
	}
	switch {
	case isPoint:
		digits = strings.ReplaceAll(digits, ",", "")
	case isComma:
		digits = strings.Replace(strings.ReplaceAll(digits, ".", ""), ",", ".", 1)
	case hasCents(digits):
		digits = strings.Replace(digits, ",", ".", 1)
	case scientific.MatchString(digits):
		whole, _, err := r.scientific(c, digits)
		return sign * float64(whole), err == nil, err
	default:
		return 0, false, r.Fail(c, "is no number")
	}
	n, err = strconv.ParseFloat(digits, 64)
	if err != nil || n > MaxCount {
		return 0, false, r.Fail(c, "is no number")
	}
	return sign * n, true, nil
}
