package ledger

import (
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/genaiusage/genaiusage"
)

// head is what tells whether a line may repeat another. A [Writer] puts that first, so the rest need not be read.
type head struct {
	id, trace, ledger string
	kind              genaiusage.CallKind
	isVerified        bool
	isStandalone      bool
	input, output     int64
	// ran is when it ended, and if it is not verified when it began too.
	ran stretch
	// text is the whole line.
	text string
}

func (h *head) parse(text string) {
	h.text = text
	isInOrder := strings.HasPrefix(text, lineStart)
	for key, value := range gjson.Parse(text).ForEach {
		switch key.Str {
		case "id":
			h.id = value.Str
		case "trace_id":
			h.trace = value.Str
		case "ledger":
			h.ledger = value.Str
		case "kind":
			h.kind = genaiusage.CallKind(value.Str)
		case "verified":
			h.isVerified = value.Bool()
		case "standalone":
			h.isStandalone = value.Bool()
		case "input_tokens":
			h.input = int64(value.Num)
		case "output_tokens":
			h.output = int64(value.Num)
		case "start":
			if !h.isVerified {
				h.ran.add(secondOf(value.Str))
			}
		case "end":
			h.ran.add(secondOf(value.Str))
			if isInOrder && h.id != "" && h.input+h.output > 0 {
				return
			}
		}
	}
}

func secondOf(text string) int64 {
	t, _ := time.Parse(time.RFC3339Nano, text) // the whole line is checked later
	return t.Unix()
}

// isSampled looks only at the end of the line, where a [Writer] puts the rate.
func (h *head) isSampled() bool {
	const longestEnd = 48
	return strings.Contains(h.text[max(len(h.text)-longestEnd, 0):], `"sample_rate"`)
}

// hasAttributes goes from brace to brace, since a line has few.
func (h *head) hasAttributes() bool {
	for before := range strings.SplitSeq(h.text, "{") {
		if strings.HasSuffix(strings.TrimRight(before, ": "), `"attributes"`) {
			return true
		}
	}
	return false
}
