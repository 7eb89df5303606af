// Package english writes numbers and lists as they stand in a sentence.
package english

import (
	"math"
	"strconv"
	"strings"
)

// Number writes 1234567 as 1,234,567.
func Number(n int64) string { return string(AppendNumber(nil, n)) }

// AppendNumber appends what [Number] returns.
func AppendNumber(b []byte, n int64) []byte {
	if n > -1000 && n < 1000 {
		return strconv.AppendInt(b, n, 10)
	}
	rest := max(n%1000, -(n % 1000))
	return append(AppendNumber(b, n/1000), ',', byte('0'+rest/100), byte('0'+rest/10%10), byte('0'+rest%10))
}

// Plural writes "1 call" or "2 calls".
func Plural[N int | int64](n N, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return Number(int64(n)) + " " + noun
}

// List writes "a, b and c".
func List(items ...string) string {
	if last := len(items) - 1; last > 0 {
		return strings.Join(items[:last], ", ") + " and " + items[last]
	}
	return strings.Join(items, "")
}

// Percent writes a share with two significant digits, or as a whole number if it is larger.
func Percent(share float64) string {
	if share >= 0.1 {
		return strconv.FormatFloat(100*share, 'f', 0, 64) + "%"
	}
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(100*share, 'g', 2, 64), 64) // it was a number
	return strconv.FormatFloat(rounded, 'f', -1, 64) + "%"
}

// Dollars writes an amount in cents, or more finely if it is below ten cents.
func Dollars(usd float64) string {
	switch {
	case usd < 0:
		return "-" + Dollars(-usd)
	case usd > 0 && usd < 0.00005:
		return "<$0.0001"
	case usd > 0 && usd < 0.1:
		return "$" + strconv.FormatFloat(usd, 'f', 4, 64)
	}
	return Cents(usd)
}

// Cents writes an amount in cents, as "-$1,200.50".
func Cents(usd float64) string {
	whole, cents, _ := strings.Cut(strconv.FormatFloat(math.Abs(usd), 'f', 2, 64), ".")
	n, _ := strconv.ParseInt(whole, 10, 64) // it saturates
	if usd <= -0.005 {
		return "-$" + Number(n) + "." + cents
	}
	return "$" + Number(n) + "." + cents
}
