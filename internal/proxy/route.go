package proxy

import (
	"net/url"
	"regexp"
	"slices"
	"strings"
)

// route leads from one base URL of the proxy to one upstream.
//
// That base URL is the upstream's, with the proxy in the place of its scheme and host. So a client builds
// the path that it would have built, and it is the client that sends any password or query string of the URL.
type route struct {
	upstream *url.URL
	// prefix is what the proxy puts before the upstream's path. It cannot be guessed.
	prefix string
	// root and version are the upstream's path, as "/team" and "/v1". No request leaves root.
	root, version string
	unversioned   string
}

var lastVersion = regexp.MustCompile(`/v\d+[a-z0-9]*$`)

func newRoute(prefix string, upstream *url.URL, p *provider) *route {
	path := strings.TrimRight(upstream.EscapedPath(), "/")
	r := &route{upstream: upstream, prefix: prefix, version: lastVersion.FindString(path)}
	r.root = strings.TrimSuffix(path, r.version)
	if path == "" {
		// What a path of the user's own stands for is not known.
		r.unversioned = p.unversioned
	}
	return r
}

// baseURL returns what the program gets in the place of the upstream's URL.
func (r *route) baseURL(address string) string {
	base := *r.upstream
	base.Scheme, base.Host = "http", address
	base.Path, base.RawPath = r.prefix+base.Path, r.prefix+base.EscapedPath()
	return base.String()
}

// target returns where a request for that URL goes, or nil if it would leave the upstream.
func (r *route) target(asked *url.URL) *url.URL {
	rest, isWithin := cutPath(asked.EscapedPath(), r.prefix+r.root)
	if !isWithin || asked.IsAbs() || climbs(asked.Path) {
		return nil
	}
	escaped := r.root + r.withOneVersion(rest)
	path, err := url.PathUnescape(escaped)
	if err != nil {
		return nil
	}
	return &url.URL{Scheme: r.upstream.Scheme, Host: r.upstream.Host, Path: path, RawPath: escaped, RawQuery: asked.RawQuery}
}

// withOneVersion serves both the clients that add the version to a base URL and those that expect it there.
func (r *route) withOneVersion(path string) string {
	if rest, isTwice := cutPath(path, r.version+r.version); isTwice {
		path = r.version + rest
	}
	if _, lacksIt := cutPath(path, r.unversioned); lacksIt && r.unversioned != "" {
		return "/v1" + path
	}
	return path
}

// relocated returns a location as the client needs it. The proxy follows none, but one that stays
// within the upstream becomes a path that leads back here, so that the client keeps its key and its receipt.
func (r *route) relocated(to *url.URL) *url.URL {
	_, isWithin := cutPath(to.EscapedPath(), r.root)
	if !isWithin || to.Scheme != r.upstream.Scheme || !strings.EqualFold(to.Host, r.upstream.Host) {
		return to
	}
	return &url.URL{Path: r.prefix + to.Path, RawPath: r.prefix + to.EscapedPath(), RawQuery: to.RawQuery}
}

// cutPath is like [strings.CutPrefix] for whole segments.
func cutPath(path, prefix string) (rest string, found bool) {
	rest, found = strings.CutPrefix(path, prefix)
	return rest, found && (rest == "" || rest[0] == '/')
}

// climbs reports whether a server may read a segment of the decoded path as "..".
func climbs(path string) bool {
	return slices.Contains(strings.FieldsFunc(path, func(c rune) bool { return c == '/' || c == '\\' || c == ';' }), "..")
}
