package proxy

import (
	"net/url"
	"testing"
)

func routeTo(upstream string) *route {
	return newRoute("/secret", must(url.Parse(upstream)), &provider{unversioned: "/messages"})
}

func TestBaseURLKeepsAllButTheHost(t *testing.T) {
	for upstream, want := range map[string]string{
		"https://a.test":                         "http://127.0.0.1:9/secret",
		"https://a.test/v1/":                     "http://127.0.0.1:9/secret/v1/",
		"https://me:word@a.test/x%2Fy/v1?code=1": "http://me:word@127.0.0.1:9/secret/x%2Fy/v1?code=1",
	} {
		if got := routeTo(upstream).baseURL("127.0.0.1:9"); got != want {
			t.Errorf("%s gives %s, want %s", upstream, got, want)
		}
	}
}

func TestTarget(t *testing.T) {
	const refused = ""
	for _, c := range []struct{ upstream, asked, want string }{
		{"https://a.test/v1", "/secret/v1/chat/completions", "https://a.test/v1/chat/completions"},
		{"https://a.test/v1", "/secret/v1/v1/messages", "https://a.test/v1/messages"},
		{"https://a.test/v1", "/secret/v1/v1x", "https://a.test/v1/v1x"},
		{"https://a.test/v1", "/secret/api/tags", "https://a.test/api/tags"},
		{"https://a.test/v1beta/", "/secret/v1beta/v1beta/models/m:generateContent", "https://a.test/v1beta/models/m:generateContent"},
		{"https://a.test", "/secret/v1/messages", "https://a.test/v1/messages"},
		{"https://a.test", "/secret/messages/count_tokens", "https://a.test/v1/messages/count_tokens"},
		{"https://a.test", "/secret/chat/completions", "https://a.test/chat/completions"},
		{"https://a.test/team", "/secret/team/messages", "https://a.test/team/messages"},
		{"https://a.test/team/v1", "/secret/team/v1/v1/messages", "https://a.test/team/v1/messages"},
		{"https://me:word@a.test/x%2Fy?code=1", "/secret/x%2Fy/m%2Fn?a=1;b=%zz", "https://a.test/x%2Fy/m%2Fn?a=1;b=%zz"},
		{"https://a.test", "/secret//b.test/x", "https://a.test//b.test/x"},
		{"https://a.test", "/secret/@b.test/x", "https://a.test/@b.test/x"},
		{"https://a.test", "/secret@b.test/x", refused},
		{"https://a.test", "http://b.test/secret/x", refused},
		{"https://a.test/team/v1", "/secret/other/v1/messages", refused},
		{"https://a.test/team/v1", "/secret/teammate/v1/messages", refused},
		{"https://a.test/team", "/secret/team/../other", refused},
		{"https://a.test/team", "/secret/team/%2e%2E%2fother", refused},
		{"https://a.test/team", "/secret/team/..;/other", refused},
		{"https://a.test/team", "/secret/team/..%5cother", refused},
	} {
		got := refused
		if target := routeTo(c.upstream).target(must(url.ParseRequestURI(c.asked))); target != nil {
			got = target.String()
		}
		if got != c.want {
			t.Errorf("%s by way of %s goes to %q, want %q", c.asked, c.upstream, got, c.want)
		}
	}
}
