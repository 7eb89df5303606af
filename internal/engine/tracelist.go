package engine

// traceList holds traces from the least recently touched to the most.
type traceList struct {
	oldest, newest *traceState
	size           int // nodes
}

func (l *traceList) push(t *traceState) {
	t.list, t.older = l, l.newest
	if l.newest != nil {
		l.newest.newer = t
	} else {
		l.oldest = t
	}
	l.newest = t
	l.size += len(t.nodes)
}

func (t *traceState) unlist() {
	l := t.list
	if l == nil {
		return
	}
	if t.older != nil {
		t.older.newer = t.newer
	} else {
		l.oldest = t.newer
	}
	if t.newer != nil {
		t.newer.older = t.older
	} else {
		l.newest = t.older
	}
	l.size -= len(t.nodes)
	t.list, t.older, t.newer = nil, nil, nil
}
