package ledger

import (
	"github.com/tidwall/gjson"

	"github.com/genaiusage/genaiusage"
	"github.com/genaiusage/genaiusage/internal/receiptspan"
)

// This file is for a ledger of the command's run, beside one of the same spans without their receipts.

// proxied has, for each source, when the requests ended that passed the command's proxy and that no span records.
type proxied []stretch

func (p proxied) note(h *head, source int) {
	if h.isVerified && gjson.Get(h.text, "service").Str == receiptspan.ProxyService {
		p[source].add(h.end)
	}
}

// mayHold reports whether a line is a total that may hold such requests of another source.
func (p proxied) mayHold(c *genaiusage.Call, source int) bool {
	if c.Kind != genaiusage.KindTotal {
		return false
	}
	for i, requests := range p {
		if i != source && requests.meets(stretch{c.Start.Unix(), c.End.Unix(), true}) {
			return true
		}
	}
	return false
}
