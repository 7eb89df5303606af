package figure

import (
	"math"
	"strconv"
	"strings"
)

// MaxTokens is the largest believable number of tokens in one statement of usage.
const MaxTokens = 1e12

// Parse reads a whole number, which may be written as a double or within quotes. Anything else is absent.
func Parse(text string) Count {
	text = strings.Trim(text, ` "`)
	// ParseFloat allocates an error for each word.
	if text == "" || text[0] < '0' || text[0] > '9' {
		return 0
	}
	if n, err := strconv.Atoi(text); err == nil {
		return OfFloat(float64(n))
	}
	f, err := strconv.ParseFloat(text, 64)
	if err != nil {
		return 0
	}
	return OfFloat(f)
}

// OfFloat returns the Count of f, which is absent unless f is a believable number of tokens.
func OfFloat(f float64) Count {
	if f < 0 || f > MaxTokens || f != math.Trunc(f) {
		return 0
	}
	return Of(int64(f))
}
