// Package mockprovider is a model provider on loopback, for the examples. It
// speaks Anthropic's and OpenAI's APIs, and keeps a ledger of what it billed.
//
// Its model calls each tool that it is offered once, and then answers.
package mockprovider

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"sync"

	"github.com/genaiusage/genaiusage"
)

// CutShort is the name of a model whose streams break off midway.
const CutShort = "mock-cut-short"

// Server is a running provider.
type Server struct {
	*httptest.Server

	mu            sync.Mutex
	replies       map[string]*reply // by Anthropic's id
	input, output int64
}

// Start returns a Server, which the caller closes.
func Start() *Server {
	s := &Server{replies: map[string]*reply{}}
	mux := http.NewServeMux()
	mux.HandleFunc("POST /v1/messages", s.handle(anthropic))
	mux.HandleFunc("POST /v1/chat/completions", s.handle(openAI))
	s.Server = httptest.NewServer(mux)
	return s
}

// Ledger returns the input and output that have been billed.
func (s *Server) Ledger() genaiusage.Usage {
	s.mu.Lock()
	defer s.mu.Unlock()
	return genaiusage.Usage{Input: genaiusage.Tokens(s.input), Output: genaiusage.Tokens(s.output)}
}

type request struct {
	Model    string
	Stream   bool
	Messages []struct{ Role string }
	Thread   struct {
		Previous string `json:"previous_message_id"`
	}
	Tools []struct {
		Name     string
		Function struct{ Name string }
	}
}

// reply is what the model says, and what that costs.
type reply struct {
	request
	id, turn              int
	tool                  string // to call, if any
	input, cached, output int64
}

func (s *Server) handle(write func(io.Writer, *reply)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		var a reply
		if err := json.NewDecoder(r.Body).Decode(&a.request); err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		s.answer(&a)
		w.Header().Set("Content-Type", map[bool]string{false: "application/json", true: "text/event-stream"}[a.Stream])
		write(w, &a)
	}
}

func (s *Server) answer(a *reply) {
	s.mu.Lock()
	defer s.mu.Unlock()
	// A client resends the conversation, or names the reply that it continues.
	for _, m := range a.Messages {
		if m.Role == "assistant" {
			a.turn++
		}
	}
	if previous := s.replies[a.Thread.Previous]; previous != nil {
		a.turn, a.Tools = previous.turn+1, previous.Tools
	}
	if a.turn < len(a.Tools) {
		a.tool = a.Tools[a.turn].Name + a.Tools[a.turn].Function.Name
	}
	a.input, a.output = int64(700+150*len(a.Tools)+400*a.turn), int64(80+40*a.turn)
	if a.turn > 0 {
		a.cached = a.input - 400
	}
	a.id, s.input, s.output = len(s.replies)+1, s.input+a.input, s.output+a.output
	s.replies[fmt.Sprint("msg_", a.id)] = a
}

// The writers ignore errors, which only say that the client has gone.

func anthropic(w io.Writer, a *reply) {
	content, stop := `{"type":"text","text":"It is mild and dry."}`, "end_turn"
	if a.tool != "" {
		content, stop = fmt.Sprintf(`{"type":"tool_use","id":"toolu_%d","name":%q,"input":{"query":"Lima"}}`, a.id, a.tool), "tool_use"
	}
	_, _ = fmt.Fprintf(w, `{"id":"msg_%d","type":"message","role":"assistant","model":%q,"content":[%s],"stop_reason":%q,
		"usage":{"input_tokens":%d,"cache_read_input_tokens":%d,"output_tokens":%d}}`, a.id, a.Model, content, stop, a.input-a.cached, a.cached, a.output)
}

func openAI(w io.Writer, a *reply) {
	response := func(choice string, output int64) string {
		return fmt.Sprintf(`{"id":"chatcmpl-%d","model":%q,"choices":[%s],"usage":{"prompt_tokens":%d,"completion_tokens":%d,`+
			`"total_tokens":%d,"prompt_tokens_details":{"cached_tokens":%d}}}`, a.id, a.Model, choice, a.input, output, a.input+output, a.cached)
	}
	if !a.Stream {
		choice := `{"finish_reason":"stop","message":{"role":"assistant","content":"It is mild and dry."}}`
		if a.tool != "" {
			choice = fmt.Sprintf(`{"finish_reason":"tool_calls","message":{"role":"assistant","tool_calls":[{"id":"call_%d","type":"function",`+
				`"function":{"name":%q,"arguments":"{\"query\":\"Lima\"}"}}]}}`, a.id, a.tool)
		}
		_, _ = io.WriteString(w, response(choice, a.output))
		return
	}
	// Every chunk has the running totals, as from a server with continuous_usage_stats.
	words := []string{"It ", "is ", "mild ", "and dry."}
	for i, word := range words {
		if a.Model == CutShort && i == 2 {
			return
		}
		_, _ = fmt.Fprintf(w, "data: %s\n\n", response(fmt.Sprintf(`{"delta":{"content":%q}}`, word), a.output*int64(i+1)/int64(len(words))))
	}
	_, _ = fmt.Fprintf(w, "data: %s\n\ndata: %s\n\ndata: [DONE]\n\n", response(`{"delta":{},"finish_reason":"stop"}`, a.output), response("", a.output))
}
