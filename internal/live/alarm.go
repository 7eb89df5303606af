package live

import (
	"sync"
	"time"
)

// alarm is the one timer of a tracker. It runs only while something has a deadline.
type alarm struct {
	ring func()

	mu      sync.Mutex
	timer   *time.Timer
	at      time.Time // zero unless it is set
	stopped bool
}

// ringIn makes it ring after d, unless it is set to ring sooner.
func (a *alarm) ringIn(d time.Duration) {
	a.mu.Lock()
	defer a.mu.Unlock()
	at := time.Now().Add(d)
	if a.stopped || !a.at.IsZero() && a.at.Before(at) {
		return
	}
	if a.at = at; a.timer == nil {
		a.timer = time.AfterFunc(d, a.fire)
	} else {
		a.timer.Reset(d)
	}
}

func (a *alarm) fire() {
	a.mu.Lock()
	a.at = time.Time{}
	a.mu.Unlock()
	a.ring()
}

// stop silences it for good.
func (a *alarm) stop() {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.stopped = true; a.timer != nil {
		a.timer.Stop()
	}
}
