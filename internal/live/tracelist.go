package live

// traceList holds traces from the least recently touched to the most.
type traceList struct {
	oldest, newest *traceLog
	spans          int
}

func (l *traceList) push(t *traceLog) {
	t.list, t.older = l, l.newest
	if l.newest != nil {
		l.newest.newer = t
	} else {
		l.oldest = t
	}
	l.newest = t
	l.spans += len(t.nodes)
}

func (t *traceLog) unlist() {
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
	l.spans -= len(t.nodes)
	t.list, t.older, t.newer = nil, nil, nil
}
