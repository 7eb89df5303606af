// Package receipt records what a model's provider said about each request, from the
// response itself. Give its transport to the provider's SDK:
//
//	client := &http.Client{Transport: receipt.NewTransport(nil)}
//
// Each request to a model then leaves a receipt: a span beneath the span of the request's
// context, with the provider's last word on usage and how the request ended. All its keys
// begin with "genaiusage.receipt.", so no backend adds it to the spans that it checks.
//
// # What is read
//
// The transport knows an API by its path and by the shape of its reply, whatever the host.
// It reads plain and streamed replies of OpenAI, Azure, Anthropic, Gemini, Vertex, Bedrock,
// Cohere and Ollama, and of any server that is compatible with one of them. Other requests
// pass through and leave nothing.
//
// # What is left alone
//
// By default the transport changes no byte of a request or a response, and reads a body only
// as its caller does. Its memory is bounded, and it keeps no prompt, answer, key or query
// string. A reply that it cannot understand reaches the caller, and is an unknown call.
package receipt
