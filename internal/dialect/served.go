package dialect

import (
	"cmp"
	"strings"

	"github.com/genaiusage/genaiusage/internal/modelname"
	"github.com/genaiusage/genaiusage/internal/seller"
)

// Served says who answered a call, and with which model. The records of a call may each know a part of it.
type Served struct {
	// Provider is that of Host if the host is a known one, and otherwise as the span names it.
	Provider, Host string
	// Model is the one that answered, as far as that is known.
	Model, RequestModel, ResponseModel string

	// PlainModel is the same for every spelling of Model.
	PlainModel string

	hostIsKnown bool
	modelSigns  signsOfModel
}

// signsOfModel say that a name is that of the model which answered. A higher sign outweighs all the lower ones.
type signsOfModel uint8

const (
	ofKnownFamily signsOfModel = 1 << iota
	// fromResponse is not set for a response that only repeats the request, as a gateway's does.
	fromResponse
	// noAlias is set for all but a word such as "fast".
	noAlias
)

func signsOf(model string) signsOfModel {
	switch {
	case modelname.IsKnown(model):
		return noAlias | ofKnownFamily
	case strings.ContainsAny(model, "0123456789"):
		return noAlias
	}
	return 0
}

func servedOf(n *Names) Served {
	s := Served{Provider: n.Provider, Host: strings.ToLower(n.host), Model: n.Model, RequestModel: n.Model}
	if owner := seller.OfHost(s.Host); owner != "" {
		s.Provider, s.hostIsKnown = owner, true
	}
	if n.responded {
		s.RequestModel, s.ResponseModel = n.asked, n.Model
	}
	// LiteLLM answers with the caller's alias, and gives the model that it chose as the request's.
	if n.responded && n.asked != "" && (n.isAlias || signsOf(n.Model) == 0 && modelname.IsKnown(n.asked)) {
		s.Model, s.RequestModel, s.ResponseModel = n.asked, n.Model, n.asked
	}
	s.PlainModel, s.modelSigns = modelname.Plain(s.Model), signsOf(s.Model)
	if n.responded && (n.isReceipt || n.asked != n.Model) {
		s.modelSigns |= fromResponse
	}
	return s
}

// Fill takes what s lacks from another record of its call, and what that record knows better.
func (s *Served) Fill(other *Served) {
	switch {
	case s.hostIsKnown:
	case other.hostIsKnown:
		s.Provider, s.Host, s.hostIsKnown = other.Provider, other.Host, true
	case s.Provider == "" || s.Provider == other.Provider: // otherwise the other's host is a gateway in front of that provider
		s.Provider, s.Host = other.Provider, cmp.Or(s.Host, other.Host)
	}
	if s.Model == "" || other.modelSigns > s.modelSigns {
		s.Model, s.PlainModel, s.modelSigns = other.Model, other.PlainModel, other.modelSigns
		s.ResponseModel = cmp.Or(other.ResponseModel, s.ResponseModel)
	}
	s.RequestModel, s.ResponseModel = cmp.Or(s.RequestModel, other.RequestModel), cmp.Or(s.ResponseModel, other.ResponseModel)
}
