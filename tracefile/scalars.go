package tracefile

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"math/big"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"
	"go.opentelemetry.io/otel/codes"
)

// This file reads ids, times and statuses, in each way that they are written.

// minHex is the length of the shortest id in hex. Some writers drop leading zeros.
const minHex = 12

// writtenID is the JSON of an id, or nil if there was no field for it.
type writtenID []byte

// readID reads hex, base64 or an integer. Where any text is an id, other text is hashed.
func readID(into []byte, written writtenID, what string, anyText bool) error {
	if len(written) == hex.EncodedLen(len(into))+len(`""`) && written[0] == '"' { // as nearly all are
		if _, err := hex.Decode(into, written[1:len(written)-1]); err == nil {
			return nil
		}
		clear(into)
	}
	v := gjson.ParseBytes(written)
	if v.Type == gjson.Null || v.Type == gjson.String && v.Str == "" {
		return nil
	}
	id, ok := decodeID(v, len(into))
	if !ok && anyText {
		sum := sha256.Sum256([]byte(v.String()))
		id, ok = sum[:len(into)], true
	}
	if !ok {
		return fmt.Errorf("its %s is not %d bytes in hex, in base64 or as an integer", what, len(into))
	}
	copy(into[len(into)-len(id):], id)
	return nil
}

var urlSafe = strings.NewReplacer("-", "+", "_", "/", "=", "")

func decodeID(v gjson.Result, size int) (id []byte, ok bool) {
	if v.Type == gjson.Number && len(v.Raw) < 3*size {
		n, ok := new(big.Int).SetString(v.Raw, 10)
		if !ok || n.Sign() < 0 {
			return nil, false
		}
		return n.Bytes(), n.BitLen() <= 8*size
	}
	digits := strings.TrimPrefix(v.Str, "0x")
	if len(digits) == len("01234567-89ab-cdef-0123-456789abcdef") {
		digits = strings.ReplaceAll(digits, "-", "")
	}
	if id, err := hex.DecodeString("0"[:len(digits)%2] + digits); err == nil && len(id) <= size && (len(digits) >= minHex || digits == "0") {
		return id, true
	}
	id, err := base64.RawStdEncoding.DecodeString(urlSafe.Replace(v.Str))
	return id, err == nil && len(id) == size
}

func (o *object) timeOf(raw []byte, inNanoseconds bool) time.Time {
	t, ok := timeOf(raw, inNanoseconds)
	if !ok {
		o.bad = cmp.Or(o.bad, fmt.Errorf("%.40s is not a time", raw))
	}
	return t
}

// zones are the ways to end a date. Parsing takes a fraction of a second without being told.
var zones = []string{"Z07:00", "", "Z0700", "Z07"}

// timeOf reads a date, [seconds, nanoseconds], or a number since 1970. A time with no zone is in UTC.
func timeOf(raw []byte, inNanoseconds bool) (t time.Time, ok bool) {
	if n, err := strconv.ParseInt(string(bytes.Trim(raw, `"`)), 10, 64); err == nil {
		return time.Unix(0, n*unitOf(float64(n), inNanoseconds)), true
	}
	v := gjson.ParseBytes(raw)
	text := strings.Trim(v.Raw, `"`)
	if v.IsArray() {
		return time.Unix(v.Get("0").Int(), v.Get("1").Int()), true
	}
	for _, zone := range zones {
		if t, err := time.Parse("2006-01-02T15:04:05"+zone, strings.Replace(v.Str, " ", "T", 1)); err == nil {
			return t, true
		}
	}
	// Tools that hold numbers as doubles write a fraction or an exponent.
	if f, err := strconv.ParseFloat(text, 64); err == nil && f >= 0 && f < 1<<63 {
		return time.Unix(0, int64(f*float64(unitOf(f, inNanoseconds)))), true
	}
	return t, v.Type == gjson.Null || text == ""
}

// unitOf returns the nanoseconds in the unit that puts n between the years 1973 and 2255.
func unitOf(n float64, inNanoseconds bool) int64 {
	for unit := int64(time.Second); unit > 1 && !inNanoseconds; unit /= 1000 {
		if nanoseconds := n * float64(unit); nanoseconds > 1e17 && nanoseconds < 9e18 {
			return unit
		}
	}
	return 1
}

func statusOf(code string) codes.Code {
	switch code = strings.ToUpper(code); {
	case code == "2" || strings.HasSuffix(code, "ERROR"):
		return codes.Error
	case code == "1" || strings.HasSuffix(code, "OK"):
		return codes.Ok
	}
	return codes.Unset
}

// threshold finds the sampling threshold in a trace state that Python or JavaScript has printed its own way.
var threshold = regexp.MustCompile(`\bth:[0-9a-f]+`)

func traceStateOf(v gjson.Result) string {
	text := v.String()
	if !strings.HasPrefix(text, "[") && !strings.HasPrefix(text, "{") {
		return text
	}
	if found := threshold.FindString(text); found != "" {
		return "ot=" + found
	}
	return ""
}
