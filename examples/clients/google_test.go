package clients

import (
	"context"
	"net/http"

	"google.golang.org/genai"
)

func google(url string, httpClient *http.Client) asker {
	return func(ctx context.Context, q question) (answer, error) {
		// With a backend and a key, the client looks for no credentials.
		client, err := genai.NewClient(ctx, &genai.ClientConfig{
			Backend: genai.BackendGeminiAPI, APIKey: unusedKey, HTTPClient: httpClient,
			HTTPOptions: genai.HTTPOptions{BaseURL: url, RetryOptions: &genai.HTTPRetryOptions{Attempts: new(int32(attempts)), MaxDelay: new(0.0)}},
		})
		if err != nil {
			return answer{}, err
		}
		var a answer
		contents, config := googleParams(q)
		if q.onChunk == nil {
			response, err := client.Models.GenerateContent(ctx, q.model, contents, config)
			return a.plusGoogle(response), err
		}
		for chunk, err := range client.Models.GenerateContentStream(ctx, q.model, contents, config) {
			if err == nil {
				err = q.onChunk()
			}
			if err != nil {
				return a, err
			}
			a = a.plusGoogle(chunk)
		}
		return a, nil
	}
}

func googleParams(q question) ([]*genai.Content, *genai.GenerateContentConfig) {
	contents, config := genai.Text(q.prompt), new(genai.GenerateContentConfig)
	for _, name := range q.tools {
		config.Tools = append(config.Tools, &genai.Tool{FunctionDeclarations: []*genai.FunctionDeclaration{{Name: name}}})
	}
	for _, c := range q.called {
		contents = append(contents,
			genai.NewContentFromFunctionCall(c.name, nil, genai.RoleModel),
			genai.NewContentFromFunctionResponse(c.name, map[string]any{"output": toolResult}, genai.RoleUser))
	}
	return contents, config
}

func (a answer) plusGoogle(response *genai.GenerateContentResponse) answer {
	if response == nil {
		return a
	}
	part := response.Candidates[0].Content.Parts[0]
	a.id, a.text = response.ResponseID, a.text+part.Text
	if part.FunctionCall != nil {
		// Gemini gives a tool call no id, so frameworks make one up.
		a.call = toolCall{"call_" + a.id, part.FunctionCall.Name}
	}
	return a
}
