package genaiusage

import (
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/tidwall/gjson"

	"github.com/genaiusage/genaiusage/internal/figure"
)

// ledgerVersion is that of the JSON of a call, which is a stored format. Keys may be added to it.
const ledgerVersion = 1

// callJSON is flat, so that SQL can read it. It begins with what tells repeats, so that a reader can find those quickly.
type callJSON struct {
	Version  int      `json:"version"`
	ID       string   `json:"id"`
	TraceID  string   `json:"trace_id"`
	Ledger   string   `json:"ledger,omitempty"`
	Kind     CallKind `json:"kind,omitempty"`
	Verified bool     `json:"verified"`
	Usage
	UnresolvedInput  Count             `json:"unresolved_input_tokens,omitzero"`
	UnresolvedOutput Count             `json:"unresolved_output_tokens,omitzero"`
	Unknown          bool              `json:"unknown,omitempty"`
	Standalone       bool              `json:"standalone,omitempty"`
	Start            time.Time         `json:"start"`
	End              time.Time         `json:"end"`
	Scope            string            `json:"scope,omitempty"`
	SpanID           string            `json:"span_id"`
	SpanName         string            `json:"span_name,omitempty"`
	Service          string            `json:"service,omitempty"`
	Provider         string            `json:"provider,omitempty"`
	Host             string            `json:"host,omitempty"`
	Model            string            `json:"model,omitempty"`
	ResponseID       string            `json:"response_id,omitempty"`
	Agent            string            `json:"agent,omitempty"`
	Tool             string            `json:"tool,omitempty"`
	Attributes       map[string]string `json:"attributes,omitempty"`
	USD              *float64          `json:"cost_usd,omitempty"`
	Unpriced         bool              `json:"unpriced,omitempty"`
	StatedUSD        float64           `json:"stated_usd,omitempty"`
	PricedBy         PriceSource       `json:"priced_by,omitempty"`
	Terms            *termsJSON        `json:"terms,omitempty"`
	IsAddition       bool              `json:"addition,omitempty"`
	FlatInput        Count             `json:"flat_input_tokens,omitzero"`
	FlatOutput       Count             `json:"flat_output_tokens,omitzero"`
	FlatUSD          *float64          `json:"flat_cost_usd,omitempty"`
	FlatUnpriced     bool              `json:"flat_unpriced,omitempty"`
	SampleRate       float64           `json:"sample_rate,omitempty"`
}

// termsJSON has the fields of a [Charge], and leaves out those that its call has too.
type termsJSON struct {
	Provider, Model                  string    `json:"-"`
	At                               time.Time `json:"-"`
	Input, Output                    int64     `json:"-"`
	CacheRead, CacheWrite, Reasoning int64     `json:"-"`
	LongCacheWrite                   int64     `json:"cache_write_1h_tokens,omitempty"`
	AudioInput                       int64     `json:"audio_input_tokens,omitempty"`
	AudioOutput                      int64     `json:"audio_output_tokens,omitempty"`
	IsTotal                          bool      `json:"several_calls,omitempty"`
	Host                             string    `json:"-"`
	Tier                             string    `json:"tier,omitempty"`
	Speed                            string    `json:"speed,omitempty"`
	Region                           string    `json:"region,omitempty"`
	HalfDayCacheWrite                int64     `json:"cache_write_12h_tokens,omitempty"`
	ImageInput                       int64     `json:"image_input_tokens,omitempty"`
	ImageOutput                      int64     `json:"image_output_tokens,omitempty"`
	VideoInput                       int64     `json:"video_input_tokens,omitempty"`
	VideoOutput                      int64     `json:"video_output_tokens,omitempty"`
	AudioCacheRead                   int64     `json:"audio_cache_read_tokens,omitempty"`
	ImageCacheRead                   int64     `json:"image_cache_read_tokens,omitempty"`
	WebSearches                      int64     `json:"web_searches,omitempty"`
	FileSearches                     int64     `json:"file_searches,omitempty"`
	OtherToolUses                    int64     `json:"other_tool_uses,omitempty"`
}

// MarshalJSON writes c as a line of a ledger, without the end of the line.
func (c Call) MarshalJSON() ([]byte, error) {
	return json.Marshal(callJSON{
		Version: ledgerVersion, ID: c.ID, TraceID: c.TraceID.String(), Ledger: c.Ledger, Kind: c.Kind, Verified: c.Verified,
		Usage: c.Usage, UnresolvedInput: c.Unresolved.Input, UnresolvedOutput: c.Unresolved.Output, Unknown: c.Unknown, Standalone: c.Standalone,
		Start: c.Start, End: c.End, Scope: c.Span.Scope, SpanID: c.Span.ID.String(), SpanName: c.Span.Name,
		Service: c.Service, Provider: c.Provider, Host: c.Host, Model: c.Model, ResponseID: c.ResponseID, Agent: c.Agent, Tool: c.Tool, Attributes: c.Attributes,
		USD: c.Cost.dollars(), Unpriced: c.Cost.UnpricedCalls > 0, StatedUSD: c.Cost.StatedUSD, PricedBy: c.PricedBy, Terms: (*termsJSON)(c.Charge),
		IsAddition: c.IsAddition, FlatInput: c.FlatSum.Input, FlatOutput: c.FlatSum.Output,
		FlatUSD: c.FlatCost.dollars(), FlatUnpriced: c.FlatCost.UnpricedCalls > 0, SampleRate: c.SampleRate,
	})
}

// UnmarshalJSON reads what [Call.MarshalJSON] writes. It passes over keys that it does not know, and refuses a later version.
func (c *Call) UnmarshalJSON(data []byte) error {
	// A month has millions of these, and encoding/json takes four times as long.
	text := string(data)
	if text == "null" {
		return nil
	}
	if !gjson.Valid(text) {
		return errors.New("genaiusage: the JSON of a call is broken")
	}
	*c = Call{}
	r := callReader{Call: c}
	for key, value := range gjson.Parse(text).ForEach {
		if value.Type != gjson.Null && !r.read(key.Str, &value) {
			return fmt.Errorf("genaiusage: the %.40s of a call is %.60s, which it cannot be", key.Str, value.Raw)
		}
	}
	if r.version != ledgerVersion {
		return fmt.Errorf("genaiusage: the JSON of a call has version %d, and this release reads version %d", r.version, ledgerVersion)
	}
	if r.terms != "" {
		charge := c.FullCharge()
		c.Charge = &charge
		return json.Unmarshal([]byte(r.terms), (*termsJSON)(c.Charge))
	}
	return nil
}

type callReader struct {
	*Call
	version int64
	terms   string
}

// read reports whether the value is one that its key can have.
func (r *callReader) read(key string, v *gjson.Result) (ok bool) {
	switch key {
	case "version":
		r.version, ok = v.Int(), true
	case "trace_id":
		ok = readHex(r.TraceID[:], v.Str)
	case "span_id":
		ok = readHex(r.Span.ID[:], v.Str)
	case "start":
		ok = readTime(&r.Start, v.Str)
	case "end":
		ok = readTime(&r.End, v.Str)
	case "attributes":
		r.Attributes, ok = attributesOf(v), v.IsObject()
	case "terms":
		r.terms, ok = v.Raw, true
	default:
		return r.readPlain(key, v)
	}
	return ok
}

func (r *callReader) readPlain(key string, v *gjson.Result) bool {
	if to := r.text(key); to != nil {
		*to = v.Str
		return v.Type == gjson.String
	}
	if to := r.count(key); to != nil {
		to.c = figure.Parse(v.Raw)
		return to.c.OK()
	}
	if isAmount := r.takeAmount(key, v); isAmount {
		return v.Type == gjson.Number && v.Num >= 0 && !math.IsInf(v.Num, 0)
	}
	return r.readFlag(key, v)
}

func (c *Call) text(key string) *string {
	switch key {
	case "id":
		return &c.ID
	case "ledger":
		return &c.Ledger
	case "kind":
		return (*string)(&c.Kind)
	case "scope":
		return &c.Span.Scope
	case "span_name":
		return &c.Span.Name
	case "service":
		return &c.Service
	case "provider":
		return &c.Provider
	case "host":
		return &c.Host
	case "model":
		return &c.Model
	case "response_id":
		return &c.ResponseID
	case "agent":
		return &c.Agent
	case "tool":
		return &c.Tool
	case "priced_by":
		return (*string)(&c.PricedBy)
	}
	return nil
}

func (c *Call) count(key string) *Count {
	switch key {
	case "input_tokens":
		return &c.Usage.Input
	case "output_tokens":
		return &c.Usage.Output
	case "cache_read_input_tokens":
		return &c.Usage.CacheRead
	case "cache_write_input_tokens":
		return &c.Usage.CacheWrite
	case "reasoning_output_tokens":
		return &c.Usage.Reasoning
	case "unresolved_input_tokens":
		return &c.Unresolved.Input
	case "unresolved_output_tokens":
		return &c.Unresolved.Output
	case "flat_input_tokens":
		return &c.FlatSum.Input
	case "flat_output_tokens":
		return &c.FlatSum.Output
	}
	return nil
}

func (r *callReader) takeAmount(key string, v *gjson.Result) (isAmount bool) {
	switch key {
	case "cost_usd":
		r.Cost.USD, r.Cost.PricedCalls = v.Num, 1
	case "flat_cost_usd":
		r.FlatCost.USD, r.FlatCost.PricedCalls = v.Num, 1
	case "stated_usd":
		r.Cost.StatedUSD = v.Num
	case "sample_rate":
		r.SampleRate = v.Num
	default:
		return false
	}
	return true
}

func (r *callReader) readFlag(key string, v *gjson.Result) (ok bool) {
	switch key {
	case "verified":
		r.Verified = v.Bool()
	case "unknown":
		r.Unknown = v.Bool()
	case "standalone":
		r.Standalone = v.Bool()
	case "addition":
		r.IsAddition = v.Bool()
	case "unpriced":
		r.Cost.UnpricedCalls = int(v.Int())
	case "flat_unpriced":
		r.FlatCost.UnpricedCalls = int(v.Int())
	default:
		return true
	}
	return v.IsBool()
}

func readHex(id []byte, text string) bool {
	if len(text) != 2*len(id) {
		return false
	}
	_, err := hex.Decode(id, []byte(text))
	return err == nil
}

func readTime(to *time.Time, text string) bool {
	t, err := time.Parse(time.RFC3339Nano, text)
	*to = t.UTC()
	return err == nil
}

func attributesOf(object *gjson.Result) map[string]string {
	attributes := map[string]string{}
	for key, value := range object.ForEach {
		attributes[key.Str] = value.String()
	}
	return attributes
}
