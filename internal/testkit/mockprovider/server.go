// Package mockprovider is a model provider on loopback, for the examples and the lab.
// It speaks the APIs of OpenAI, Anthropic, Gemini and Bedrock, and keeps a ledger of
// what it billed. model.go says how its model behaves.
package mockprovider

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/tidwall/gjson"

	"github.com/genaiusage/genaiusage"
)

// Server is a running provider.
type Server struct {
	*httptest.Server
	latency time.Duration
	held    chan struct{}

	mu      sync.Mutex
	calls   []Call
	threads map[string]*reply // by id, for the clients that do not send a conversation again
	upset   map[string]bool   // the prompts that have been refused, or left unanswered, once
}

// Call is a line of the ledger.
type Call struct {
	Model string `json:"model"`
	// User is the end user that the request names.
	User  string           `json:"user"`
	Usage genaiusage.Usage `json:"usage"`
	// Tools counts the tool calls that the reply asks for.
	Tools int `json:"tools"`
}

// Start returns a Server that answers at once. The caller closes it.
func Start() *Server { return StartSlow(0) }

// StartSlow returns a Server that takes so long over each reply.
func StartSlow(latency time.Duration) *Server {
	s := &Server{latency: latency, held: make(chan struct{}, 1), threads: map[string]*reply{}, upset: map[string]bool{}}
	mux := http.NewServeMux()
	for pattern, a := range map[string]api{
		"/v1/chat/completions": openAIChat, "/v1/responses": openAIResponses, "/v1/embeddings": openAIEmbeddings,
		"/v1/messages": anthropic, "/v1/models/{model}": gemini, "/v1beta/models/{model}": gemini,
		"/model/{model}/{operation}": bedrock,
	} {
		mux.HandleFunc("POST "+pattern, func(w http.ResponseWriter, r *http.Request) { s.serve(a, w, r) })
	}
	mux.HandleFunc("GET /ledger", func(w http.ResponseWriter, _ *http.Request) { _ = json.NewEncoder(w).Encode(s.Calls()) })
	s.Server = httptest.NewServer(mux)
	return s
}

// Calls returns the calls that have been billed.
func (s *Server) Calls() []Call {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.calls)
}

// Ledger returns the input and output that have been billed.
func (s *Server) Ledger() (sum genaiusage.Usage) {
	for _, c := range s.Calls() {
		sum = sum.Plus(genaiusage.Usage{Input: c.Usage.Input, Output: c.Usage.Output})
	}
	return sum
}

// Held receives when a request has been billed and will get no answer, as [Late] asks.
// A test can then let its client time out, without racing a clock.
func (s *Server) Held() <-chan struct{} { return s.held }

// api is one provider's way to ask and to answer.
type api struct {
	read func(*http.Request, gjson.Result) request
	// whole returns the body of a reply, and stream sends it in parts.
	whole  func(*reply) string
	stream func(*sender, *reply)
	// overloaded is the body of a refusal.
	overloaded string
}

func (s *Server) serve(a api, w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(r.Body)
	if err != nil || !gjson.ValidBytes(body) {
		http.Error(w, "the request is not JSON", http.StatusBadRequest)
		return
	}
	answer := s.answer(a.read(r, gjson.ParseBytes(body)))
	time.Sleep(s.latency)
	// Errors in writing only say that the client has gone.
	switch w.Header().Set("Content-Type", "application/json"); {
	case answer == nil:
		w.Header().Set("Retry-After-Ms", "50")
		w.WriteHeader(http.StatusServiceUnavailable)
		_, _ = io.WriteString(w, a.overloaded)
	case answer.isLost:
		s.hold(r)
	case answer.stream:
		w.Header().Set("Content-Type", "text/event-stream")
		a.stream(&sender{w, s.pauseOf(answer, r)}, answer)
	default:
		_, _ = io.WriteString(w, a.whole(answer))
	}
}

// hold returns when the client has hung up.
func (s *Server) hold(r *http.Request) {
	select {
	case s.held <- struct{}{}:
	default: // nobody took the last one
	}
	<-r.Context().Done()
}

// pauseOf returns what to do after each part of a stream.
func (s *Server) pauseOf(a *reply, r *http.Request) func() {
	if strings.Contains(a.prompt, Stall) {
		return func() { <-r.Context().Done() }
	}
	return func() { time.Sleep(s.latency / 4) }
}

// answer bills a request, or returns nil if it is refused. A stream is billed in
// full, even if its client hangs up.
func (s *Server) answer(q request) *reply {
	s.mu.Lock()
	defer s.mu.Unlock()
	if strings.Contains(q.prompt, Busy) && !s.upset[q.prompt] {
		s.upset[q.prompt] = true
		return nil
	}
	if previous := s.threads[q.continues]; previous != nil {
		q.resume(previous)
	}
	a := q.reply(len(s.calls) + 1)
	if strings.Contains(q.prompt, Late) && !s.upset[q.prompt] {
		s.upset[q.prompt], a.isLost = true, true
	}
	s.threads["msg_"+a.id], s.threads["resp_"+a.id] = a, a
	s.calls = append(s.calls, Call{q.model, q.user, a.usage(), len(a.calls)})
	return a
}

// sender writes the parts of a stream, with a pause after each.
type sender struct {
	http.ResponseWriter
	pause func()
}

func (s *sender) send(part []byte) {
	_, _ = s.Write(part)
	_ = http.NewResponseController(s.ResponseWriter).Flush()
	s.pause()
}

// data sends a server-sent event that has no name.
func (s *sender) data(text string) { s.send(fmt.Appendf(nil, "data: %s\n\n", text)) }

// event sends a server-sent event whose JSON has its name as the type, and then the fields.
func (s *sender) event(name string, fields ...string) {
	s.send(fmt.Appendf(nil, "event: %s\ndata: {%s}\n\n", name, strings.Join(slices.Insert(fields, 0, fmt.Sprintf(`"type":%q`, name)), ",")))
}

// list joins what write returns for each item with commas.
func list[T any](items []T, write func(T) string) string {
	parts := make([]string, len(items))
	for i, item := range items {
		parts[i] = write(item)
	}
	return strings.Join(parts, ",")
}
